/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef REFERENCE_DIAGNOSES_H
#define REFERENCE_DIAGNOSES_H

/* Prints doc/diagnoses.md. */
void print_diagnosis_reference(void);

#endif /* REFERENCE_DIAGNOSES_H */
