/* SPDX-License-Identifier: BSD-3-Clause */

/* What tools print: the headings of listings, the state of links, modules and slots, and addresses.
 */

#include "patterns.h"

static const struct printer ibstat = {"ibstat", FINDING_EVENT};
static const struct printer devinfo = {"ibv_devinfo", FINDING_EVENT};
static const struct printer rdma = {"rdma", FINDING_EVENT};
static const struct printer ibdev2netdev = {"ibdev2netdev", FINDING_EVENT};
static const struct printer ethtool = {"ethtool", FINDING_EVENT};
static const struct printer mlxlink = {"mlxlink", FINDING_EVENT};
static const struct printer lspci = {"lspci", FINDING_EVENT};
static const struct printer testpmd = {"testpmd", FINDING_EVENT};
static const struct printer ovs = {"Open vSwitch", FINDING_EVENT};
static const struct printer vpp = {"VPP", FINDING_EVENT};
static const struct printer nobody = {"", FINDING_EVENT};

/* Gives the draft the device of the last heading, unless it names one or that is another vendor's.
 */
static bool
under_heading(struct scanner *scanner, struct finding *draft)
{
	const struct stream *stream = scanner_stream(scanner, draft);
	const struct device_names *names = &stream->device;

	if (!(draft->has_text & (1U << T_ibdev | 1U << T_netdev))) {
		finding_set_text(draft, T_ibdev, names->ibdev, strlen(names->ibdev));
		finding_set_text(draft, T_netdev, names->netdev, strlen(names->netdev));
		finding_set_text(draft, T_pci, names->pci, strlen(names->pci));
	}
	return !stream->foreign;
}

/* The same text may also be another pattern's, so this leaves it. */
static bool
learn(struct scanner *scanner, struct finding *draft)
{
	draft->driver = DRIVER_MELLANOX;
	hosts_learn(scanner->hosts, draft);
	return false;
}

static bool
learn_under_heading(struct scanner *scanner, struct finding *draft)
{
	return under_heading(scanner, draft) && learn(scanner, draft);
}

/* ethtool -i gives the netdev of the command before it a PCI address. */
static bool
learn_bus(struct scanner *scanner, struct finding *draft)
{
	const char *netdev = scanner_stream(scanner, draft)->device.netdev;

	finding_set_text(draft, T_netdev, netdev, strlen(netdev));
	return learn(scanner, draft);
}

/* For a tool that names the device on every line. */
static bool
same_heading(struct scanner *scanner, struct finding *draft)
{
	return strcmp(scanner_stream(scanner, draft)->device.netdev, draft->texts[T_netdev]) == 0 ||
	       listing_heading(scanner, draft);
}

static bool
end_of_device(struct scanner *scanner, struct finding *draft)
{
	listing_heading(scanner, draft);
	scanner->stream->foreign = true;
	return true;
}

/* lspci starts each device with a line that has its address, its class and its vendor. */
static bool
read_lspci_heading(struct scanner *scanner, struct finding *draft)
{
	const char *line = scanner->start, *end;

	while (line > scanner->start - FINDING_TEXT_SIZE && !strchr("\n\r\f\1", line[-1]))
		line--;
	end = match_shape(line, "XX:XX.9 ") ?: match_shape(line, "XXXX:XX:XX.9 ");
	if (end == NULL)
		return false;
	if (!finding_has(draft, N_lane))
		return end_of_device(scanner, draft);
	finding_set_text(draft, T_pci, line, end - 1 - line);
	learn(scanner, draft);
	return listing_heading(scanner, draft);
}

static bool
read_link_reason(struct scanner *scanner, UTIL_UNUSED struct finding *draft)
{
	int opcode = scanner->cursor[-1] == '(' ? words_link_reason(scanner->cursor) : -1;

	if (opcode >= 0)
		scanner->readings[scanner->reading_count++] = (struct finding_counter){
			.signal = {SIGNAL_LINK_REASON}, .is_reading = true, .value = opcode};
	return true;
}

/* Other programs have a "State:" too. */
static bool
is_of_a_port(struct scanner *scanner, UTIL_UNUSED struct finding *draft)
{
	const char *next = skip_spaces(scanner->cursor);

	return scanner->pending.saw_mellanox || *next == BARRIER || starts(next, "Physical");
}

#define UP STATE(LINK_UP, 1)
#define DOWN STATE(LINK_UP, 0)
#define INIT STATE(IB_STATE, 2)
#define ARMED STATE(IB_STATE, 3)
#define DEVICE_NAME "(?:" TEXT(pci, ANY_PCI) "|" TEXT(ibdev, NAME) ")"
#define LANE OPT(" \\(Chan(?:nel)? " DEC(lane) "\\)")
#define LIMIT(keyword, signal) \
	{ \
		&ethtool, READS, keyword " threshold", \
			keyword " threshold : (?!0\\.0++\\h)" READ_ONE(signal), \
			FROM("sff_show_thresholds", keyword " threshold : 1.2000") \
	}
#define RANGE(low, high) OPT(" \\[" low "\\.\\." high "\\]")

/* clang-format off */
const struct pattern state_patterns[] = {
	/* Headings, which say what device the following lines are of. */
	{&nobody, STEERS, "ethtool", "ethtool(?:\\h++-[\\w-]++)*+\\h++"
	 TEXT(netdev, "[a-z][a-z_.-]*+\\d[\\w.-]*+"), listing_heading},
	{&nobody, STEERS, "ethtool(", "Ethtool\\(" TEXT(netdev, NAME) " \\) stat:", same_heading},
	{&nobody, STEERS, "settings for", "(?-i)Settings for " TEXT(netdev, NAME) ":",
	 listing_heading},
	{&nobody, STEERS, "statistics for", "statistics for (?:port " DEC(port) "|all ports)",
	 listing_heading},
	{&nobody, STEERS, "infos for port", "Infos for port " DEC(port), listing_heading},
	{&nobody, STEERS, "forward stats for", NULL, listing_heading},
	{&nobody, STEERS, "port counters:", "Port counters: "
	 TEXT(interface, "Lid \\d++ port \\d++"), listing_heading},
	{&nobody, STEERS, "ca '", "CA '" TEXT(ibdev, NAME) "'", listing_heading},
	{&nobody, STEERS, "hca_id:", "hca_id: " TEXT(ibdev, NAME), listing_heading},
	{&nobody, STEERS, "infiniband device '", "Infiniband device '" TEXT(ibdev, NAME) "' port "
	 DEC(port), listing_heading},
	{&nobody, STEERS, "mlxlink", "mlxlink[^\\n]{0,60}?\\h-d " OPT(DEVICE_NAME),
	 listing_heading},
	{&nobody, STEERS, "ovs-vsctl", "ovs-vsctl (?:get|list) interface " TEXT(interface, NAME),
	 listing_heading},
	{&nobody, STEERS, "name", LINE_START "name\\h{4,}+: \"?" TEXT(interface, NAME),
	 listing_heading},
	{&nobody, STEERS, "port", LINE_START "ports?\\h*+(?=\\|)", listing_columns},
	{&nobody, STEERS, "up ", LINE_START TEXT(interface, "[a-z][\\w/.-]*+")
	 "\\h++\\d++\\h++up\\h{2}", listing_heading, .words_before = 2},
	{&nobody, STEERS, "controller", "controller(?: \\[\\w{4}\\])?: (?:(?:Mellanox|Device 15b3)"
	 SET(lane, 0) ")?", read_lspci_heading},
	{&nobody, STEERS, "bridge", "bridge(?: \\[\\w{4}\\])?: ", read_lspci_heading},
	{&nobody, STEERS, "kernel modules:", NULL, end_of_device},

	/* Counters. Those whose names are known need no row. */
	{&listing_printer, STEERS, "link",
	 "link " TEXT(ibdev, NAME) "/" DEC(port) OPT(" cntn " DEC(counter_id))
	 OPT(" qp-type " TEXT(qp_type, "\\w++")) OPT(" pid " DEC(pid)) OPT(" comm \\S++"),
	 listing_start},
	{&listing_printer, STEERS, "ifname",
	 "ifname" IS TEXT(ibdev, NAME) AND "port" IS DEC(port) OPT(AND "cntn" IS DEC(counter_id))
	 OPT(AND "qp-type" IS TEXT(qp_type, "\\w++")) OPT(AND "pid" IS DEC(pid))
	 OPT(AND "comm" IS "[^\"]++"), listing_start},
	{&listing_printer, STEERS, "lqpn", "LQPN: <" DEC(qpn) ">", listing_add_queue},
	{&listing_printer, STEERS, "infiniband/",
	 "infiniband/" TEXT(ibdev, NAME) "/" OPT("ports/" DEC(port) "/") "(?:hw_)?counters/",
	 listing_read_path},
	{&listing_printer, STEERS, "net/", "net/" TEXT(netdev, NAME) "/statistics/",
	 listing_read_path},
	{&listing_printer, STEERS, "rx ", "rx(?:\\x20[a-z][a-z0-9]*+){1,6}+(?=\\h{2})",
	 listing_read_words},
	{&listing_printer, STEERS, "tx ", "tx(?:\\x20[a-z][a-z0-9]*+){1,6}+(?=\\h{2})",
	 listing_read_words},
	{&vpp, READS, "packet drops (dpdk tx failure", READ_ONE(TX_REFUSED) " "
	 TEXT(interface, "\\S+?") "-tx Tx packet", .words_before = 3,
	 FROM("dpdk_device_tx_fn",
	 "  48211  HundredGigabitEthernet5e/0/0-tx  Tx packet drops (dpdk tx failure)")},
	{&ovs, READS, "pkts=", "rx pkts=" READ_ONE(RX_PACKETS) ", bytes=\\d++, drop="
	 READ_ONE(RX_MISSED) ", errs=" READ_ONE(RX_ERRORS) OPT("[^\\n]{0,40}?crc="
	 READ_ONE(CRC_ERRORS)), .words_before = 1,
	 FROM("ofp_print_ofpst_port_reply",
	 "  port  1: rx pkts=900000, bytes=57600000, drop=48211, errs=0, frame=?, over=?, crc=?")},
	{&ovs, READS, "packets:", "RX packets:" READ_ONE(RX_PACKETS) " errors:" READ_ONE(RX_ERRORS)
	 " dropped:" READ_ONE(RX_MISSED) " overruns:\\?", .words_before = 1,
	 FROM("show_dpif", "    RX packets:900000 errors:0 dropped:48211 overruns:? frame:?")},
	{&ovs, READS, "packets:", "TX packets:" READ_ONE(TX_PACKETS) " errors:" READ_ONE(TX_ERRORS)
	 " dropped:" READ_ONE(TX_REFUSED) " aborted:\\?", .words_before = 1,
	 FROM("show_dpif", "    TX packets:900000 errors:0 dropped:48211 aborted:? carrier:?")},
	{&ovs, READS, "pkts=", "tx pkts=" READ_ONE(TX_PACKETS) ", bytes=\\d++, drop="
	 READ_ONE(TX_REFUSED), .words_before = 1,
	 FROM("ofp_print_ofpst_port_reply",
	 "           tx pkts=900000, bytes=57600000, drop=48211, errs=0, coll=?")},
	{&ovs, READS, "rx_dropped=", "(?<!_)rx_dropped=" READ_ONE(RX_MISSED),
	 FROM("iface_refresh_stats", "statistics : {rx_dropped=48211}")},

	/* The port. */
	{&ibstat, OPENS, "state: active", "State: Active Physical state: LinkUp Rate: (?:2|2\\.5|"
	 "10)\\b[^\\x01]{0,200}?Link layer: InfiniBand", under_heading, SYMPTOM(SLOWEST_RATE),
	 FROM("port_dump",
	 "State: Active  Physical state: LinkUp  Rate: 10  Link layer: InfiniBand")},
	{&ibstat, READS, "state", "(?:" LINE_START "|(?<=\"))(?-i)State\"? : \"?(?:Active" UP
	 "|Init(?:ializing)?" INIT "|Armed" ARMED "|(?:Down|Polling|Disabled?|Close port|Port PLL "
	 "Down|Physical LinkUp|Sleep|Rx disable|Signal detect|Receiver detect|Sync peer|"
	 "Negotiation|Training)" DOWN ")\\b", is_of_a_port,
	 FROM("port_dump", "State: Initializing  Physical state: LinkUp")},
	{&ibstat, READS, "physical state: polling", "Physical state : Polling"
	 STATE(IB_PHYS_STATE, 2), FROM("port_dump", "Physical state: Polling")},
	{&devinfo, READS, "state:", "state: (?:PORT_|[1-4]: )(?:ACTIVE" UP "|INIT" INIT "|ARMED"
	 ARMED "|DOWN" DOWN ")", FROM("print_hca_cap", "state: PORT_INIT (2)")},
	{&rdma, STEERS, "link", "link " TEXT(ibdev, NAME) "/\\d++ [^\\n]{0,160}?netdev "
	 TEXT(netdev, NAME), learn},
	{&rdma, READS, "link", "link " TEXT(ibdev, NAME) "/" DEC(port)
	 "(?: subnet_prefix \\S++ lid \\d++ sm_lid \\d++ lmc \\d++)? state (?:ACTIVE" UP "|INIT"
	 INIT "|ARMED" ARMED "|DOWN" DOWN ")",
	 FROM("link_parse_cb", "link mlx5_0/1 state DOWN physical_state DISABLED netdev ens3f0")},
	{&ibdev2netdev, STEERS, "==>", TEXT(ibdev, NAME) " port \\d++ ==> " TEXT(netdev, NAME),
	 learn, .words_before = 3},
	{&ibdev2netdev, READS, "==>", TEXT(ibdev, NAME) " port " DEC(port) " ==> " NAME " \\((?:Up"
	 UP "|Down" DOWN ")\\)", .words_before = 3,
	 FROM("ibdev2netdev", "mlx5_0 port 1 ==> ib0 (Down)")},
	{&ibdev2netdev, STEERS, "mlx5_", TEXT(pci, PCI) " " TEXT(ibdev, NAME)
	 " \\(MT[^\\n]{0,240}?==> " TEXT(netdev, NAME), learn, .words_before = 1},
	{&ethtool, READS, "link detected:", "Link detected: (?:yes" UP "|no" DOWN OPT(" \\(") ")",
	 read_link_reason,
	 FROM("linkstate_reply_cb", "Link detected: no (Autoneg, No partner detected)")},
	{&ethtool, READS, "speed:", "Speed: " READ_ONE(LINK_SPEED) "Mb/s",
	 FROM("linkmodes_reply_cb", "Speed: 100000Mb/s")},
	{&testpmd, READS, "link status:", "Link status: (?:up" UP "|down" DOWN ")" LINE_END,
	 FROM("port_infos_display", "Link status: down")},
	{&testpmd, READS, "link down", "(?-i)Port " DEC(port) ":? Link [dD]own" DOWN,
	 .words_before = 2, FROM("check_all_ports_link_status", "Port 0 Link down")},
	{&vpp, READS, "carrier", LINE_START "carrier (?:up" UP "|down" DOWN ")\\b",
	 FROM("format_dpdk_device", "    carrier down")},
	{&mlxlink, READS, "status opcode", "Status Opcode" IS READ_ONE(LINK_REASON),
	 FROM("troubInfoPage", "Status Opcode : 1024")},
	{&mlxlink, READS, "raw physical ber", "Raw Physical BER" IS READ_ONE(RAW_BER),
	 FROM("showBer", "Raw Physical BER : 3E-3")},
	{&mlxlink, READS, "effective physical ber", "Effective Physical BER" IS
	 READ_ONE(EFFECTIVE_BER), FROM("showBer", "Effective Physical BER : 2E-8")},
	{&mlxlink, READS, "link down counter", "Link Down Counter" IS READ_ONE(LINK_DROPS),
	 FROM("showBer", "Link Down Counter : 41")},

	/* The module. */
	LIMIT("module temperature high alarm", TEMPERATURE_ALARM),
	LIMIT("module temperature high warning", TEMPERATURE_WARNING),
	LIMIT("laser rx power low alarm", RX_POWER_LOW_ALARM),
	LIMIT("laser rx power low warning", RX_POWER_LOW_WARNING),
	LIMIT("laser rx power high alarm", RX_POWER_HIGH_ALARM),
	LIMIT("laser rx power high warning", RX_POWER_HIGH_WARNING),
	LIMIT("laser output power low alarm", TX_POWER_LOW_ALARM),
	LIMIT("laser output power low warning", TX_POWER_LOW_WARNING),
	LIMIT("laser bias current high alarm", BIAS_HIGH_ALARM),
	LIMIT("laser bias current high warning", BIAS_HIGH_WARNING),
	{&ethtool, READS, "module temperature", "Module temperature : " READ_ONE(TEMPERATURE)
	 " degrees",
	 FROM("sff8636_show_dom", "Module temperature : 41.50 degrees C / 106.70 degrees F")},
	/* A dark lane needs no thresholds, which a paste often lacks. Copper shows 0. */
	{&ethtool, OPENS, "optical power", "(?:Rcvr|Receiver) signal \\w++ optical power" LANE
	 " : 0\\.000[1-9] mW", under_heading, .words_before = 3, SYMPTOM(MODULE_LIGHT_ALARM),
	 FROM("sff8472_show_all",
	 "Receiver signal average optical power : 0.0001 mW / -40.00 dBm")},
	{&ethtool, READS, "optical power", "(?:Rcvr|Receiver) signal \\w++ optical power" LANE " : "
	 READ_ONE(RX_POWER) " mW", .words_before = 3,
	 FROM("sff8636_show_dom",
	 "Rcvr signal avg optical power(Channel 2) : 0.8100 mW / -0.92 dBm")},
	{&ethtool, READS, "transmit avg optical power", "Transmit avg optical power" LANE " : "
	 READ_ONE(TX_POWER) " mW",
	 FROM("sff8636_show_dom",
	 "Transmit avg optical power (Channel 2) : 0.9000 mW / -0.46 dBm")},
	{&ethtool, READS, "laser output power", "Laser output power : " READ_ONE(TX_POWER) " mW",
	 FROM("sff8472_show_all", "Laser output power : 0.5900 mW / -2.29 dBm")},
	{&ethtool, READS, "laser", "Laser (?:tx )?bias current" LANE " : " READ_ONE(BIAS) " mA",
	 FROM("sff8472_show_all", "Laser bias current : 6.750 mA")},
	{&ethtool, OPENS, "laser", "Laser (?:rx|tx|output) power (?:low|high) alarm" LANE
	 " : On\\b", under_heading, SYMPTOM(MODULE_LIGHT_ALARM),
	 FROM("sff8636_show_dom", "Laser rx power low alarm (Chan 3) : On")},
	{&ethtool, OPENS, "module temperature high",
	 "Module temperature high (?:alarm|warning) : On\\b", under_heading,
	 SYMPTOM(MODULE_HEAT_ALARM),
	 FROM("sff8636_show_dom", "Module temperature high alarm : On")},
	{&mlxlink, READS, "temperature [c]", "Temperature \\[C\\]" IS READ_ONE(TEMPERATURE)
	 RANGE(REAL, "(?!0)" READ_ONE(TEMPERATURE_ALARM)),
	 FROM("prepareDDMSection", "Temperature [C] : 81 [-5..75]")},
	{&mlxlink, READS, "power current [dbm]", "Rx Power Current \\[dBm\\]" IS DBM(RX_POWER)
	 RANGE(DBM(RX_POWER_LOW_ALARM), DBM(RX_POWER_HIGH_ALARM)), .words_before = 1,
	 FROM("prepareDDMSection",
	 "Rx Power Current [dBm] : 0.410,-1.020,-17.800,0.330 [-10.4..4.5]")},
	{&mlxlink, READS, "power current [dbm]", "Tx Power Current \\[dBm\\]" IS DBM(TX_POWER)
	 RANGE(DBM(TX_POWER_LOW_ALARM), REAL), .words_before = 1,
	 FROM("prepareDDMSection",
	 "Tx Power Current [dBm] : 0.410,-40.000,0.120,0.330 [-8.4..4.5]")},

	/* The slot. */
	{&lspci, READS, "lnkcap:", "LnkCap: Port #\\d++, Speed " READ_ONE(PCIE_SPEED_CAPABLE)
	 "GT/s, Width x" READ_ONE(PCIE_WIDTH_CAPABLE),
	 FROM("cap_express_link", "LnkCap: Port #0, Speed 16GT/s, Width x16, ASPM not supported")},
	{&lspci, OPENS, "lnksta:", "LnkSta: Speed [^\\n]{0,40}?\\(downgraded\\)[^\\n]{0,30}+",
	 under_heading, SYMPTOM(PCIE_DOWNGRADED),
	 FROM("cap_express_link", "LnkSta: Speed 16GT/s, Width x4 (downgraded)")},
	{&lspci, READS, "lnksta:", "LnkSta: Speed " READ_ONE(PCIE_SPEED)
	 "GT/s[^,\\n]{0,14}, Width x" READ_ONE(PCIE_WIDTH),
	 FROM("cap_express_link", "LnkSta: Speed 8GT/s, Width x8, TrErr- Train- SlotClk+")},
	{&lspci, OPENS, "uesta:", "UESta:[^\\n]{0,120}?(?:DLP|SDES|TLP|FCP|CmpltTO|RxOF|ECRC)\\+",
	 under_heading, MEANS(AER_NONFATAL),
	 FROM("cap_aer", "UESta: DLP- SDES- TLP- FCP- CmpltTO+ CmpltAbrt- UnxCmplt-")},
	{&lspci, OPENS, "(rev ff)", NULL, under_heading, MEANS(DEVICE_GONE),
	 FROM("show_terse",
	 "5e:00.0 Ethernet controller: Mellanox Technologies MT2892 Family (rev ff)")},
	{&lspci, OPENS, "unknown header type 7f", NULL, under_heading, MEANS(DEVICE_GONE),
	 FROM("show_verbose", "!!! Unknown header type 7f")},
	{&lspci, OPENS, "region 0: memory at <", "Region 0: Memory at <(?:unassigned|ignored)>",
	 under_heading, SYMPTOM(NO_PCI_SPACE),
	 FROM("show_bases", "Region 0: Memory at <unassigned> (64-bit, prefetchable)")},

	/* Whose address is whose: NCCL, ip, show_gids, ibv_devinfo, ibstat and DHCP clients. */
	{&nobody, STEERS, "bootstrap", "Bootstrap : Using (?:\\[0\\])?" TEXT(netdev, NAME) ":"
	 TEXT(address, ADDRESS), learn},
	{&nobody, STEERS, "oob", "OOB " TEXT(netdev, NAME) ":" TEXT(address, ADDRESS), learn},
	{&nobody, STEERS, "net/socket", "NET/Socket : Using \\[0\\]" TEXT(netdev, NAME) ":"
	 TEXT(address, ADDRESS), learn},
	{&nobody, STEERS, "inet", TEXT(netdev, NAME) "\\h++inet6?\\h" TEXT(address, ADDRESS) "/",
	 learn, .words_before = 1},
	{&nobody, STEERS, "inet", "inet6?\\h(?:addr: )?" TEXT(address, ADDRESS)
	 OPT("/[^\\n]*?scope[^\\n]*\\h(?!link|global|host|noprefix|dynamic)" TEXT(netdev, NAME)
	 LINE_END), learn},
	{&nobody, STEERS, "up ", LINE_START TEXT(netdev, NAME) "\\h++UP\\h++" TEXT(address, ADDRESS)
	 "/", learn, .words_before = 1},
	{&nobody, STEERS, "mlx", TEXT(ibdev, NAME) "\\h++\\d\\h++\\d++\\h++"
	 TEXT(address, "(?:\\w{4}:){7}\\w{4}") "[\\h\\d.]++v[12]" OPT("\\h++" TEXT(netdev, NAME)),
	 learn},
	{&nobody, STEERS, "gid[", "GID\\[ \\d++\\]: " TEXT(address, ADDRESS), learn_under_heading},
	{&nobody, STEERS, "base lid:", "Base lid: " TEXT(address, "[1-9]\\d*+"),
	 learn_under_heading},
	{&nobody, STEERS, "port_lid:", "port_lid: " TEXT(address, "[1-9]\\d*+"),
	 learn_under_heading},
	{&nobody, STEERS, "[15b3:", TEXT(pci, PCI) ": \\[", learn, .words_before = 1},
	{&nobody, STEERS, "driver: mlx", "driver: mlx[^\\x01]{0,200}?bus-info: " TEXT(pci, PCI),
	 learn_bus},
	{&nobody, STEERS, "/infiniband/", "\\S*?/" TEXT(pci, PCI) "/infiniband/" TEXT(ibdev, NAME),
	 learn, .words_before = 1},
	{&nobody, STEERS, "dhcpv4 address", TEXT(netdev, NAME) ": DHCPv4 address "
	 TEXT(address, ADDRESS), learn, .words_before = 1},
	{&nobody, STEERS, "dhcp4 (", "dhcp4 \\(" TEXT(netdev, NAME)
	 "\\): [^\\n]{0,40}?address[=\\s]" TEXT(address, ADDRESS), learn},
	{&nobody, STEERS, "bound to", "bound to " TEXT(address, ADDRESS) " -- renewal", learn},
	{&nobody, STEERS, "registering new address record for",
	 "Registering new address record for " TEXT(address, ADDRESS) " on "
	 TEXT(netdev, "[\\w-]++"), learn},
	{NULL},
};
/* clang-format on */
