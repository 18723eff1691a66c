/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Ordering against the device. A part of devx.h.
 *
 * The atomic accesses order against a module's thread, and suffice for a real device on x86. On
 * arm64 a device is outside the domain that they cover, so it takes a barrier as well.
 */

#ifndef DEVX_BARRIERS_H
#define DEVX_BARRIERS_H

#if defined(__aarch64__)
#define DEVX_DEVICE_BARRIER(kind) __asm__ volatile("dmb " kind ::: "memory")
#elif defined(__x86_64__)
#define DEVX_DEVICE_BARRIER(kind) __asm__ volatile("" ::: "memory")
#else
#error "The barriers for this architecture have not been written."
#endif

/* Loads the word with @field's owner bit before any later read of the entry that it guards. */
static inline uint32_t
devx_load_owner_word(const uint8_t *entry, unsigned int field)
{
	const uint32_t *word = (const uint32_t *)(const void *)(entry + PRM_FIELD_OFFSET(field));
	uint32_t value = __atomic_load_n(word, __ATOMIC_ACQUIRE);

	DEVX_DEVICE_BARRIER("oshld");
	return be32toh(value);
}

/* Stores a consumer index after all reads of the entries that it gives back to the device. */
static inline void
devx_store_consumer(uint32_t *doorbell, uint32_t value)
{
	DEVX_DEVICE_BARRIER("oshld");
	__atomic_store_n(doorbell, htobe32(value), __ATOMIC_RELEASE);
}

#endif /* DEVX_BARRIERS_H */
