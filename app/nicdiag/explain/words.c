/* SPDX-License-Identifier: BSD-3-Clause */

/* Values that programs print in words. */

#include <errno.h>
#include <infiniband/verbs.h>
#include <string.h>

#include "scanner.h"

struct phrase {
	int value;
	const char *words; /* in lower case, with no spaces */
};

/* Returns the end of @words in @text, where case, spaces and underscores do not count, or NULL. */
static const char *
match(const char *text, const char *words)
{
	for (; *words != '\0'; words++) {
		if (*words == '_')
			continue;
		while (is_space(*text) || *text == '_')
			text++;
		if ((*text++ | ' ') != *words)
			return NULL;
	}
	return text;
}

static int
find(const struct phrase *phrases, size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++)
		if ((*text | ' ') == phrases[i].words[0] && match(text, phrases[i].words) != NULL)
			return phrases[i].value;
	return -1;
}

/* Finds the longest of @name's names that @text starts with. */
static int
find_name(const char *(*name)(unsigned int), unsigned int last, const char *text)
{
	const char *longest = text;
	int found = -1;

	for (unsigned int value = 0; value <= last; value++) {
		const char *words = name(value);
		const char *end = (*text | ' ') == words[0] ? match(text, words) : NULL;

		if (end != NULL && end > longest && strcmp(words, "unknown") != 0) {
			longest = end;
			found = (int)value;
		}
	}
	return found;
}

int
words_wc_status(const char *text)
{
	/* As libibverbs, Linux and Open MPI word them. */
	static const struct phrase phrases[] = {
		{IBV_WC_LOC_LEN_ERR, "locallength"},
		{IBV_WC_LOC_QP_OP_ERR, "localqpoperation"},
		{IBV_WC_LOC_EEC_OP_ERR, "localeecontextoperation"},
		{IBV_WC_LOC_PROT_ERR, "localprotection"},
		{IBV_WC_WR_FLUSH_ERR, "workrequestflushed"},
		{IBV_WC_WR_FLUSH_ERR, "wrflushed"},
		{IBV_WC_MW_BIND_ERR, "memorymanagementoperation"},
		{IBV_WC_MW_BIND_ERR, "memorybindoperation"},
		{IBV_WC_MW_BIND_ERR, "memorywindowbind"},
		{IBV_WC_BAD_RESP_ERR, "badresponseerror"},
		{IBV_WC_LOC_ACCESS_ERR, "localaccesserror"},
		{IBV_WC_REM_INV_REQ_ERR, "remoteinvalidrequest"},
		{IBV_WC_REM_INV_REQ_ERR, "invalidrequesterror"},
		{IBV_WC_REM_ACCESS_ERR, "remoteaccesserror"},
		{IBV_WC_REM_OP_ERR, "remoteoperationerror"},
		{IBV_WC_RETRY_EXC_ERR, "transportretrycount"},
		{IBV_WC_RETRY_EXC_ERR, "retryexceedederror"},
		{IBV_WC_RNR_RETRY_EXC_ERR, "rnrretrycount"},
		{IBV_WC_RNR_RETRY_EXC_ERR, "receivernotreadyretry"},
		{IBV_WC_LOC_RDD_VIOL_ERR, "localrddviolation"},
		{IBV_WC_REM_INV_RD_REQ_ERR, "remoteinvalidrdrequest"},
		{IBV_WC_REM_ABORT_ERR, "abortederror"},
		{IBV_WC_REM_ABORT_ERR, "operationaborted"},
		{IBV_WC_INV_EECN_ERR, "invalideecontextnumber"},
		{IBV_WC_INV_EEC_STATE_ERR, "invalideecontextstate"},
		{IBV_WC_FATAL_ERR, "fatalerror"},
		{IBV_WC_RESP_TIMEOUT_ERR, "responsetimeouterror"},
		{IBV_WC_GENERAL_ERR, "generalerror"},
	};
	const char *symbol = match(text, "ibvwc") ?: match(text, "ibwc");
	int status;

	if (symbol != NULL)
		status = find_name(fault_wc_status_name, IBV_WC_TM_RNDV_INCOMPLETE,
				   symbol + (*symbol == '_'));
	else
		status = find(phrases, UTIL_DIM(phrases), text);
	return status == IBV_WC_SUCCESS ? -1 : status;
}

int
words_async_event(const char *text)
{
	/* As libibverbs, Linux and UCX word them, and their symbols. */
	static const struct phrase phrases[] = {
		{IBV_EVENT_CQ_ERR, "cqerr"},
		{IBV_EVENT_QP_FATAL, "localworkqueuecatastrophic"},
		{IBV_EVENT_QP_FATAL, "qpfatal"},
		{IBV_EVENT_QP_REQ_ERR, "invalidrequestlocalworkqueue"},
		{IBV_EVENT_QP_REQ_ERR, "qpreq"},
		{IBV_EVENT_QP_REQ_ERR, "dctreq"},
		{IBV_EVENT_QP_ACCESS_ERR, "localaccessviolation"},
		{IBV_EVENT_QP_ACCESS_ERR, "qpaccesserr"},
		{IBV_EVENT_QP_ACCESS_ERR, "dctaccesserr"},
		{IBV_EVENT_PATH_MIG_ERR, "pathmigrationrequesterror"},
		{IBV_EVENT_PATH_MIG_ERR, "pathmigrationerror"},
		{IBV_EVENT_PATH_MIG_ERR, "pathmigerr"},
		{IBV_EVENT_SRQ_ERR, "srqcatastrophic"},
		{IBV_EVENT_SRQ_ERR, "srqerr"},
		{IBV_EVENT_WQ_FATAL, "wqfatal"},
		{IBV_EVENT_DEVICE_FATAL, "localcatastrophic"},
		{IBV_EVENT_DEVICE_FATAL, "devicefatal"},
		{IBV_EVENT_PORT_ERR, "porterr"},
		{IBV_EVENT_PORT_ACTIVE, "portactive"},
		{IBV_EVENT_GID_CHANGE, "gidtablechange"},
		{IBV_EVENT_GID_CHANGE, "gidchange"},
	};
	const char *symbol = match(text, "ibvevent");

	return find(phrases, UTIL_DIM(phrases), symbol != NULL ? symbol + (*symbol == '_') : text);
}

int
words_module_error(const char *text)
{
	static const struct phrase phrases[] = {
		{0x0, "powerbudget"},	  {0x1, "longrange"},	{0x2, "busstuck"},
		{0x3, "noeeprom"},	  {0x4, "enforcepart"}, {0x5, "unknownidentifier"},
		{0x6, "hightemperature"}, {0x7, "bador"},	{0xc, "oneormorenetworkports"},
	};

	return find(phrases, UTIL_DIM(phrases), text);
}

int
words_wqe_opcode(const char *text)
{
	/* UCX has names of its own for these. */
	static const struct phrase atomics[] = {
		{0x11, "cswap"},
		{0x12, "fetchadd"},
		{0x14, "maskedcswap"},
		{0x15, "maskedfetchadd"},
	};
	int opcode = find(atomics, UTIL_DIM(atomics), text);

	return opcode >= 0 ? opcode : find_name(fault_wqe_opcode_name, 0x2f, text);
}

int
words_link_reason(const char *text)
{
	/* ethtool's states and substates, with an opcode of the firmware's that each comes from. */
	static const struct phrase phrases[] = {
		{36, "autoneg,nopartnerdetectedduringforce"},
		{38, "autoneg,fecmismatch"},
		{39, "autoneg,nohcd"},
		{3, "autoneg,ack"},
		{4, "autoneg,nextpage"},
		{2, "autoneg"},
		{14, "linktrainingfailure,remotefault"},
		{5, "linktrainingfailure"},
		{12, "logicalmismatch,fcfec"},
		{13, "logicalmismatch,rsfec"},
		{9, "logicalmismatch"},
		{42, "badsignalintegrity,unsupportedrate"},
		{15, "badsignalintegrity"},
		{1024, "nocable"},
		{16, "cableissue"},
		{1027, "eepromissue"},
		{23, "calibrationfailure"},
		{1032, "powerbudget"},
		{1030, "overheat"},
	};

	return find(phrases, UTIL_DIM(phrases), text);
}

/* The errno that stands at @text, in glibc's words or musl's, by its name, or as a number. */
static int
errno_at(const char *text)
{
	static const struct phrase phrases[] = {
		{EPERM, "operationnotpermitted"},
		{ENOENT, "nosuchfile"},
		{EIO, "input/outputerror"},
		{EAGAIN, "resourcetemporarily"},
		{ENOMEM, "cannotallocatememory"},
		{ENOMEM, "outofmemory"},
		{EACCES, "permissiondenied"},
		{EFAULT, "badaddress"},
		{EBUSY, "deviceorresourcebusy"},
		{ENODEV, "nosuchdevice"},
		{EINVAL, "invalidargument"},
		{EMFILE, "toomanyopenfiles"},
		{ENOSPC, "nospaceleft"},
		{ENOSYS, "functionnotimplemented"},
		{ENODATA, "nodataavailable"},
		{EPROTONOSUPPORT, "protocolnotsupported"},
		{EOPNOTSUPP, "operationnotsupported"},
		{EADDRNOTAVAIL, "cannotassignrequested"},
		{ENETUNREACH, "networkisunreachable"},
		{ETIMEDOUT, "connectiontimedout"},
		{ECONNREFUSED, "connectionrefused"},
		{EHOSTUNREACH, "noroutetohost"},
		{EREMOTEIO, "remotei/oerror"},
	};
	static const char *const labels[] = {"errno", "errorcode", "error", "err"};
	const char *end = NULL;
	uint64_t number;

	for (size_t i = 0; end == NULL && i < UTIL_DIM(labels); i++)
		end = match(text, labels[i]);
	if (end != NULL && read_digits(end + MIN(strspn(end, " :=(-"), 4), 10, &number) != NULL &&
	    number > 0 && number <= EHWPOISON)
		return (int)number;
	for (size_t i = 0; *text == 'E' && i < UTIL_DIM(phrases); i++)
		if (starts(text, strerrorname_np(phrases[i].value)))
			return phrases[i].value;
	return find(phrases, UTIL_DIM(phrases), text);
}

int
words_errno(const char *text)
{
	const char *end = text + MIN(strcspn(text, "\n\r"), LOOK_BEHIND);
	const char *next = skip_spaces(end);
	int errnum = -1;

	/* A line with no prefix may be the wrapped rest of this one. */
	if (next[-1] != STAMP && *next != BARRIER)
		end = next + MIN(strcspn(next, ":[\n"), strlen("with error ")) + 1;
	for (; errnum < 0 && text < end && *text != '\0'; text++)
		if (is_letter(*text) && !is_alnum(text[-1]))
			errnum = errno_at(text);
	return errnum;
}
