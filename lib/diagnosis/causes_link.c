/* SPDX-License-Identifier: BSD-3-Clause */

/* The link and its module. */

#include "conditions.h"

#define IB_STATE_INIT 2
#define IB_STATE_ARMED 3
#define IB_STATE_DOWN 1
#define IB_PHYS_DISABLED 3

/* The opcodes of the PDDR register's troubleshooting page. */
static const struct reason {
	uint16_t opcode;
	uint8_t cause;
	bool unused_too; /* a port that nobody uses gives this reason as well */
	const char *words;
} reasons[] = {
	{1, CAUSE_NONE, true, "closed by a command"},
	{2, CAUSE_LINK_DOWN, true, "no partner was detected"},
	{3, CAUSE_LINK_NEGOTIATION, false, "autonegotiation was not acknowledged"},
	{4, CAUSE_LINK_NEGOTIATION, false, "autonegotiation's next page failed"},
	{5, CAUSE_LINK_NEGOTIATION, false, "training got no frame lock"},
	{6, CAUSE_LINK_NEGOTIATION, false, "training timed out"},
	{7, CAUSE_LINK_NEGOTIATION, false, "the partner's receiver did not become ready"},
	{8, CAUSE_LINK_NEGOTIATION, false, "training failed"},
	{9, CAUSE_LINK_NEGOTIATION, false, "no block lock"},
	{10, CAUSE_LINK_NEGOTIATION, false, "no alignment marker lock"},
	{11, CAUSE_LINK_NEGOTIATION, false, "the lanes did not align"},
	{12, CAUSE_LINK_NEGOTIATION, false, "Firecode FEC did not lock"},
	{13, CAUSE_LINK_NEGOTIATION, false, "RS FEC did not lock"},
	{14, CAUSE_LINK_DOWN, true, "the far end reports a fault"},
	{15, CAUSE_LINK_ERRORS, false, "bad signal integrity"},
	{16, CAUSE_MODULE_FAULT, false, "the cable is not supported"},
	{17, CAUSE_LINK_ERRORS, false, "too many physical errors"},
	{20, CAUSE_MODULE_FAULT, false, "the cable is not supported"},
	{23, CAUSE_LINK_NEGOTIATION, false, "calibration failed"},
	{25, CAUSE_LINK_NEGOTIATION, false, "the cable's speed is not enabled"},
	{29, CAUSE_MODULE_FAULT, false, "the cable is not supported"},
	{36, CAUSE_LINK_DOWN, true, "no partner was detected at the forced speed"},
	{38, CAUSE_LINK_NEGOTIATION, false, "the FEC modes differ"},
	{39, CAUSE_LINK_NEGOTIATION, false, "the ends have no speed in common"},
	{42, CAUSE_LINK_NEGOTIATION, false, "the rate is not supported"},
	{57, CAUSE_MODULE_SIGNAL, true, "no signal"},
	{1024, CAUSE_MODULE_ABSENT, true, "no cable"},
	{1025, CAUSE_MODULE_FAULT, false, "the cable is not supported"},
	{1026, CAUSE_MODULE_FAULT, false, "the module's I2C bus is stuck"},
	{1027, CAUSE_MODULE_FAULT, false, "the module's EEPROM is bad"},
	{1029, CAUSE_MODULE_FAULT, false, "the cable is not supported"},
	{1030, CAUSE_OVERHEATING, false, "the module is too hot"},
	{1031, CAUSE_MODULE_FAULT, false, "the cable is shorted"},
	{1032, CAUSE_MODULE_FAULT, false, "the module needs more power than the port has"},
	{1040, CAUSE_SLOT_POWER, false, "the slot has too little power for the module"},
};

static const struct reason *
find_reason(int64_t opcode)
{
	for (size_t i = 0; i < UTIL_DIM(reasons); i++)
		if (reasons[i].opcode == opcode)
			return &reasons[i];
	return NULL;
}

const char *
diagnosis_link_reason(unsigned int opcode)
{
	return find_reason(opcode) != NULL ? find_reason(opcode)->words : NULL;
}

static bool
is_enabled(const struct diagnosis_engine *engine)
{
	return series_value(engine, SIGNAL_LINK_ENABLED, 1) != 0 &&
	       series_value(engine, SIGNAL_IB_PHYS_STATE, 0) != IB_PHYS_DISABLED &&
	       engine->now_ns >= engine->link_excused_ns;
}

static bool
is_in_use(const struct diagnosis_engine *engine)
{
	if (engine->expected.up)
		return true;
	return is_enabled(engine) &&
	       (engine->link_was_up || series_value(engine, SIGNAL_RX_WIRE_PACKETS, 0) > 0 ||
		series_value(engine, SIGNAL_LINK_DROPS, 0) > 0);
}

bool
link_reason_shows(const struct diagnosis_engine *engine, const struct series *series,
		  enum diagnosis_cause cause)
{
	const struct reason *reason = find_reason(series->value);

	/* A link passes through some of these states on its way up. */
	return reason != NULL && reason->cause == cause && series_settled(engine, series) &&
	       is_enabled(engine) && (!reason->unused_too || is_in_use(engine));
}

#define NAMED_BY_FIRMWARE "that reason points to this cause"

CONDITION(in_use, "the port is in use")
{
	return is_in_use(engine);
}

CONDITION(stays_in_use, "the port is in use, and this lasts for settle_seconds")
{
	return is_in_use(engine) && series_settled(engine, series);
}

CONDITION(lit, "the port is in use, or nothing shows that it is not")
{
	return is_in_use(engine) ||
	       (series_newest(engine, SIGNAL_LINK_UP) == NULL && series->origin == ORIGIN_TEXT);
}

CONDITION(no_manager, "it is INIT or ARMED, and stays so for link_training_seconds")
{
	uint64_t due_ns = capped_sum(series->changed.ns, engine_limit_ns(engine, LIMIT_TRAINING));

	return (series->value == IB_STATE_INIT || series->value == IB_STATE_ARMED) &&
	       (engine->finishing || engine->now_ns >= due_ns);
}

CONDITION(slower_than_expected, "it is under the rate that the site expects")
{
	return series->value > 0 && series->value < engine->expected.speed_mbps;
}

CONDITION(slower_than_before, "it is under the best rate that this link has had, and could have")
{
	return series->value > 0 && series->value < series->peak &&
	       series->value < series_value(engine, SIGNAL_LINK_SPEED_CAPABLE, INT64_MAX);
}

CONDITION(fading, "it has fallen to light_share of its best, while the link is up")
{
	return series_value(engine, SIGNAL_LINK_UP, 0) != 0 && series->peak > 0 &&
	       (double)series->value <=
		       (double)series->peak * engine_limit(engine, LIMIT_LIGHT_SHARE);
}

/* A module that does not measure its light shows 0 on every lane. */
CONDITION(no_limits, "the module's own limits are not known, and it does measure light")
{
	bool measures = false;

	for (const struct series *lane = engine->series[SIGNAL_RX_POWER]; lane != NULL;
	     lane = lane->next)
		measures |= lane->valid && lane->value > 0;
	return measures && series_value(engine, SIGNAL_RX_POWER_LOW_ALARM, 0) <= 0 &&
	       lit_holds(engine, series);
}

/* A cut-through switch passes on frames that another link has damaged, with sound symbols. */
CONDITION(with_symbol_errors, "symbol errors rise too")
{
	return series_is_rising(engine, SIGNAL_SYMBOL_ERRORS) ||
	       series_is_rising(engine, SIGNAL_UNCORRECTED);
}

CONDITION(bits_unknown, "the number of bits is not known")
{
	return judge_traffic(engine, OF_RX_BITS, series->read.uncertainty_ns == 0) < 0;
}

CONDITION(other_module_error, "the error is not about heat or the slot's power")
{
	return series->detail != MODULE_TOO_HOT && series->detail != MODULE_SLOT_POWER;
}

CONDITION(reason_down, NAMED_BY_FIRMWARE)
{
	return link_reason_shows(engine, series, CAUSE_LINK_DOWN);
}

CONDITION(reason_errors, NAMED_BY_FIRMWARE)
{
	return link_reason_shows(engine, series, CAUSE_LINK_ERRORS);
}

CONDITION(reason_negotiation, NAMED_BY_FIRMWARE)
{
	return link_reason_shows(engine, series, CAUSE_LINK_NEGOTIATION);
}

CONDITION(reason_absent, NAMED_BY_FIRMWARE)
{
	return link_reason_shows(engine, series, CAUSE_MODULE_ABSENT);
}

CONDITION(reason_module, NAMED_BY_FIRMWARE)
{
	return link_reason_shows(engine, series, CAUSE_MODULE_FAULT);
}

CONDITION(reason_signal, NAMED_BY_FIRMWARE)
{
	return link_reason_shows(engine, series, CAUSE_MODULE_SIGNAL);
}

#define DAMAGED .limit = LIMIT_DAMAGED, .share = LIMIT_DAMAGED_SHARE
#define FRAMES_LOST "Frames arrive damaged on this link, and are lost"
#define NEAR_THE_LIMIT "FEC is correcting so many bits that the link is close to losing frames"
#define UNCORRECTED "The link has errors that FEC cannot correct"

/* clang-format off */
const struct cause diagnosis_link_causes[] = {
	{CAUSE_LINK_DOWN, "link_down", WHERE_LINK,
	 "A link that is in use has gone down",
	 "If it is still down, read firmware's reason: `ethtool $NETDEV`. Then check that the port at "
	 "the far end is enabled, and that the cable is seated at both ends.",
	 RULES({SIGNAL_LINK_UP, IS, LOG_ERR, CERTAIN, "The link has gone down",
		.value = 0, .when = &stays_in_use, .show = {SIGNAL_LINK_REASON}},
	       {SIGNAL_LINK_REASON, HOLDS, LOG_ERR, CERTAIN, "The link has gone down", .when = &reason_down},
	       {SIGNAL_IB_STATE, IS, LOG_ERR, CERTAIN, "The InfiniBand port is down",
		.value = IB_STATE_DOWN, .when = &stays_in_use, .show = {SIGNAL_IB_PHYS_STATE},
		.action = "Run `ibstat $DEVICE`. Polling means that nothing answers: check the "
			  "cable and the switch's port."},
	       {SIGNAL_IB_STATE, HOLDS, LOG_ERR, LIKELY,
		"The physical link is up, but no subnet manager has configured the port",
		.when = &no_manager, .show = {SIGNAL_IB_PHYS_STATE},
		.action = "Look for a subnet manager: `sminfo -C $DEVICE`. If there is none, start "
			  "one on the switch, or on one host: `systemctl start opensm`."},
	       {SIGNAL_LINK_DROPS, RISES, LOG_WARNING, CERTAIN, "The link went down",
		.action = "Read the log of the switch's port at that time. If nobody restarted it, "
			  "check the light and the errors: `ethtool -m $NETDEV`, "
			  "`ethtool -S $NETDEV | grep _phy`."})},

	{CAUSE_LINK_FLAPPING, "link_flapping", WHERE_LINK,
	 "The link keeps going down and coming back",
	 "Take the port out of service. Save `ethtool -m $NETDEV` and the switch port's log, then "
	 "reseat the cable at both ends, and replace it if the link drops again.",
	 RULES({SIGNAL_LINK_DROPS, RISES, LOG_ERR, CERTAIN, "The link keeps going down",
		.limit = LIMIT_FLAPS, .window = LIMIT_FLAP_WINDOW})},

	{CAUSE_LINK_ERRORS, "link_errors", WHERE_LINK,
	 "The signal on this link is damaged: a bad cable, a dirty connector or a failing module",
	 "Save the light levels with `ethtool -m $NETDEV`, and check that `ethtool --show-fec "
	 "$NETDEV` matches the switch. Then clean and reseat the cable at both ends. If the errors "
	 "go on, replace the cable, then the modules. CRC errors with no symbol errors may instead "
	 "come from another link, through a cut-through switch.",
	 RULES({SIGNAL_CRC_ERRORS, RISES, LOG_ERR, CERTAIN, FRAMES_LOST,
		DAMAGED, .when = &with_symbol_errors, .show = {SIGNAL_LINK_FEC}},
	       {SIGNAL_SYMBOL_ERRORS, RISES, LOG_ERR, CERTAIN, FRAMES_LOST, DAMAGED},
	       {SIGNAL_LINK_REASON, HOLDS, LOG_ERR, LIKELY,
		"The firmware finds the signal too poor", .when = &reason_errors},
	       {SIGNAL_UNCORRECTED, RISES, LOG_WARNING, CERTAIN, UNCORRECTED,
		.limit = LIMIT_DAMAGED, .share = LIMIT_EFFECTIVE_BER, .of = OF_RX_BITS,
		.show = {SIGNAL_LINK_SPEED}},
	       {SIGNAL_UNCORRECTED, RISES, LOG_WARNING, LIKELY, UNCORRECTED,
		DAMAGED, .when = &bits_unknown},
	       {SIGNAL_EFFECTIVE_BER, REACHES, LOG_WARNING, LIKELY, UNCORRECTED,
		.limit = LIMIT_EFFECTIVE_BER},
	       {SIGNAL_CORRECTED_BITS, RISES, LOG_WARNING, LIKELY, NEAR_THE_LIMIT,
		.limit = LIMIT_DAMAGED, .share = LIMIT_RAW_BER, .of = OF_RX_BITS,
		.show = {SIGNAL_LINK_SPEED, SIGNAL_LINK_FEC}},
	       {SIGNAL_RAW_BER, REACHES, LOG_WARNING, LIKELY, NEAR_THE_LIMIT,
		.limit = LIMIT_RAW_BER, .show = {SIGNAL_LINK_FEC}},
	       {SIGNAL_LINK_INTEGRITY, RISES, LOG_WARNING, LIKELY,
		"The InfiniBand link has had to recover from errors", .limit = LIMIT_DAMAGED},
	       {SIGNAL_ICRC_ERRORS, RISES, LOG_WARNING, POSSIBLE,
		"RoCE packets arrive corrupted, though their frames are sound", DAMAGED,
		.action = "Look for a device on the path that rewrites or corrupts packets. Compare "
			  "`ethtool -S $NETDEV | grep crc` with each switch's counters."},
	       {SIGNAL_CRC_ERRORS, RISES, LOG_ERR, LIKELY, FRAMES_LOST,
		DAMAGED, .show = {SIGNAL_LINK_FEC}})},

	{CAUSE_LINK_NEGOTIATION, "link_negotiation", WHERE_LINK,
	 "The two ends of the link do not agree on its speed or its FEC",
	 "Compare `ethtool $NETDEV` and `ethtool --show-fec $NETDEV` with the switch's port and the "
	 "cable's rating. To let them negotiate: `ethtool -s $NETDEV autoneg on` and "
	 "`ethtool --set-fec $NETDEV encoding auto`.",
	 RULES({SIGNAL_LINK_REASON, HOLDS, LOG_ERR, LIKELY,
		"The two ends cannot agree on the link's settings",
		.when = &reason_negotiation, .show = {SIGNAL_LINK_FEC}},
	       {SIGNAL_LINK_SPEED, HOLDS, LOG_ERR, CERTAIN,
		"The link is slower than this site expects",
		.when = &slower_than_expected, .show = {SIGNAL_LINK_SPEED_CAPABLE}},
	       {SIGNAL_LINK_SPEED, HOLDS, LOG_WARNING, LIKELY,
		"The link has come back at a lower speed",
		.when = &slower_than_before, .show = {SIGNAL_LINK_SPEED_CAPABLE}})},

	{CAUSE_MODULE_ABSENT, "module_absent", WHERE_LINK,
	 "A port that is in use has no cable or module",
	 "Push the module in until it latches, and check that `ethtool -m $NETDEV` shows it.",
	 RULES({SIGNAL_MODULE_PRESENT, IS, LOG_ERR, CERTAIN, "The cable or module is unplugged",
		.value = 0, .when = &in_use},
	       {SIGNAL_LINK_REASON, HOLDS, LOG_ERR, CERTAIN, "The cable or module is unplugged",
		.when = &reason_absent})},

	{CAUSE_MODULE_FAULT, "module_fault", WHERE_LINK,
	 "The module or cable is faulty, or the card does not accept it",
	 "Note its part number with `ethtool -m $NETDEV`, and check it against the card's list of "
	 "supported modules. Then reseat it, or try another.",
	 RULES({SIGNAL_MODULE_ERROR, RISES, LOG_ERR, CERTAIN, "The card has rejected the module",
		.when = &other_module_error},
	       {SIGNAL_LINK_REASON, HOLDS, LOG_ERR, CERTAIN, "The card has rejected the module",
		.when = &reason_module},
	       {SIGNAL_TX_POWER, FALLS_BELOW, LOG_ERR, LIKELY, "The module's laser is too weak",
		.against = SIGNAL_TX_POWER_LOW_ALARM, .when = &lit},
	       {SIGNAL_BIAS, REACHES, LOG_ERR, LIKELY, "The module's laser draws too much current",
		.against = SIGNAL_BIAS_HIGH_ALARM},
	       {SIGNAL_TX_POWER, FALLS_BELOW, LOG_WARNING, LIKELY, "The module's laser is getting weak",
		.against = SIGNAL_TX_POWER_LOW_WARNING, .when = &lit},
	       {SIGNAL_BIAS, REACHES, LOG_WARNING, LIKELY,
		"The module's laser draws much current, as a worn one does",
		.against = SIGNAL_BIAS_HIGH_WARNING})},

	{CAUSE_MODULE_SIGNAL, "module_signal", WHERE_LINK,
	 "The light that arrives is too weak or too strong",
	 "Compare the received power in `ethtool -m $NETDEV` with what the far end sends. If that is "
	 "normal, clean the connectors and look for a bent or broken fibre. If it is not, enable "
	 "the far port or replace its module.",
	 RULES({SIGNAL_RX_POWER, FALLS_BELOW, LOG_ERR, CERTAIN, "Too little light arrives",
		.against = SIGNAL_RX_POWER_LOW_ALARM, .when = &lit},
	       {SIGNAL_RX_POWER, REACHES, LOG_ERR, CERTAIN, "Too much light arrives",
		.against = SIGNAL_RX_POWER_HIGH_ALARM,
		.action = "Fit an attenuator or a module of shorter reach, then check "
			  "`ethtool -m $NETDEV`."},
	       {SIGNAL_LINK_REASON, HOLDS, LOG_ERR, LIKELY, "No signal arrives",
		.when = &reason_signal},
	       {SIGNAL_RX_POWER, FALLS_BELOW, LOG_WARNING, CERTAIN,
		"The light that arrives is close to the least that the module needs",
		.against = SIGNAL_RX_POWER_LOW_WARNING, .when = &lit},
	       {SIGNAL_RX_POWER, REACHES, LOG_WARNING, CERTAIN,
		"The light that arrives is close to the most that the module takes",
		.against = SIGNAL_RX_POWER_HIGH_WARNING},
	       {SIGNAL_RX_POWER, HOLDS, LOG_WARNING, LIKELY,
		"The light that arrives has faded since the link came up",
		.when = &fading, .show = {SIGNAL_RX_POWER_LOW_WARNING}},
	       {SIGNAL_RX_POWER, FALLS_BELOW, LOG_WARNING, LIKELY, "A lane receives next to no light",
		.limit = LIMIT_DARK, .when = &no_limits})},
	{CAUSE_NONE},
};
/* clang-format on */
