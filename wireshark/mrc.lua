-- A Wireshark dissector for MRC 1.0 (Multipath Reliable Connection) on UDP ports 4791 and 4971.
--
--   wireshark -X lua_script:mrc.lua capture.pcap
--
-- or copy this file into the personal Lua plugins folder. Fields are named mrc.*, as `weft decode` names them.

local mrc = Proto("mrc", "Multipath Reliable Connection")
mrc.prefs.check_icrc = Pref.bool("Check the iCRC", true, "Turn off to load large captures faster")

local PORTS = { [4791] = true, [4971] = true }
local UDP, IPV4, IPV6, ROUTING = 17, 4, 41, 43
local IP_TYPES = { [0x0800] = IPV4, [0x86DD] = IPV6 }
local VLAN_TYPES = { [0x8100] = true, [0x88A8] = true, [0x9100] = true }
local UDP_SIZE, BTH_SIZE, ICRC_SIZE = 8, 12, 4

local OPCODES = {
  [0xC6] = "Write First",
  [0xC7] = "Write Middle",
  [0xC8] = "Write Last",
  [0xC9] = "Write Last with Immediate",
  [0xCA] = "Write Only",
  [0xCB] = "Write Only with Immediate",
  [0xD1] = "ACK",
  [0xD8] = "Endpoint Request",
  [0xD9] = "Endpoint Response",
  [0xDC] = "SACK",
  [0xDD] = "NACK",
  [0xDE] = "Reliability Probe",
}
local SYNDROMES = {
  [0x1F] = "ACK",
  [0x61] = "Invalid request",
  [0x62] = "Remote access error",
  [0x63] = "Remote operational error",
}
local NACK_REASONS = {
  [0x01] = "TRIMMED",
  [0x02] = "TRIMMED_LASTHOP",
  [0x06] = "NO_BITMAP",
  [0x07] = "NO_PKT_BUFFER",
  [0x0A] = "NO_RESOURCE",
  [0x0B] = "PSN_OOR_WINDOW",
  [0x19] = "UNEXP_EVENT",
}
local PATH_MARKS = { [0] = "None", "SKIP_ONCE", "ALWAYS_SKIP" }
local OPERATIONS = { [0] = "Port status update", "EV probe" }

local f = mrc.fields
f.opcode = ProtoField.uint8("mrc.opcode", "Opcode", base.HEX, OPCODES)
f.se = ProtoField.bool("mrc.se", "Solicited event", 8, nil, 0x80)
f.pad = ProtoField.uint8("mrc.pad", "Pad count", base.DEC, nil, 0x30)
f.tver = ProtoField.uint8("mrc.tver", "Version", base.DEC, nil, 0x0F)
f.p_key = ProtoField.uint16("mrc.p_key", "Partition key", base.HEX)
f.dqp = ProtoField.uint24("mrc.dqp", "Destination QP")
f.ar = ProtoField.bool("mrc.ar", "Acknowledge request", 8, nil, 0x80)
f.rtx = ProtoField.bool("mrc.rtx", "Retransmission", 8, nil, 0x20)
f.ts = ProtoField.bool("mrc.ts", "TSETH present", 8, nil, 0x10)
f.psn = ProtoField.uint24("mrc.psn", "PSN")
f.rqmsn = ProtoField.uint16("mrc.rqmsn", "Receive queue MSN")
f.msn = ProtoField.uint24("mrc.msn", "MSN")
f.tx_timestamp = ProtoField.uint16("mrc.tx_timestamp", "Timestamp")
f.tsr = ProtoField.bool("mrc.tsr", "Private units", 8, nil, 0x80)
f.ftype = ProtoField.uint8("mrc.ftype", "Field type", base.DEC, nil, 0x0F)
f.va = ProtoField.uint64("mrc.va", "Virtual address", base.HEX)
f.r_key = ProtoField.uint32("mrc.r_key", "Remote key", base.HEX)
f.dmalen = ProtoField.uint32("mrc.dmalen", "Message length")
f.immediate = ProtoField.uint32("mrc.immediate", "Immediate", base.HEX)
f.syndrome = ProtoField.uint8("mrc.syndrome", "Syndrome", base.HEX, SYNDROMES)
f.m = ProtoField.uint8("mrc.m", "Path mark", base.DEC, PATH_MARKS, 0x60)
f.pr = ProtoField.bool("mrc.pr", "Answers a probe", 8, nil, 0x02)
f.ack_psn_offset = ProtoField.int16("mrc.ack_psn_offset", "Trigger PSN offset, or probe id")
f.entropy = ProtoField.uint32("mrc.entropy", "Echoed EV", base.HEX)
f.spdcid = ProtoField.uint16("mrc.spdcid", "Requestor QP")
f.dpdcid = ProtoField.uint16("mrc.dpdcid", "Responder QP")
f.cack_psn = ProtoField.uint24("mrc.cack_psn", "Cumulative PSN")
f.cc_type = ProtoField.uint8("mrc.cc_type", "Congestion state type", base.DEC, nil, 0xF0)
f.mpr = ProtoField.uint8("mrc.mpr", "Window (128 packets)")
f.sack_offset = ProtoField.int16("mrc.sack_offset", "Bitmap offset")
f.sack_bitmap = ProtoField.uint64("mrc.sack_bitmap", "Bitmap", base.HEX)
f.ooo_count = ProtoField.uint16("mrc.ooo_count", "Packets out of order", base.DEC, nil, 0x7FFF)
f.restore_cwnd = ProtoField.bool("mrc.restore_cwnd", "Restore the window", 8, nil, 0x80)
f.rcv_cwnd_pen = ProtoField.uint8("mrc.rcv_cwnd_pen", "Window penalty", base.DEC, nil, 0x7F)
f.rcvd_bytes = ProtoField.uint24("mrc.rcvd_bytes", "Received (256 bytes)")
f.nack_reason = ProtoField.uint8("mrc.nack_reason", "Reason", base.HEX, NACK_REASONS)
f.vendor_info = ProtoField.uint8("mrc.vendor_info", "Vendor information", base.HEX)
f.nack_psn = ProtoField.uint24("mrc.nack_psn", "Refused PSN")
f.probe_id = ProtoField.uint16("mrc.probe_id", "Probe id")
f.request_op = ProtoField.uint8("mrc.op", "Operation", base.DEC, OPERATIONS, 0x03)
f.response_op = ProtoField.uint8("mrc.op", "Operation", base.DEC, OPERATIONS, 0x0C)
f.port_status_mask = ProtoField.uint32("mrc.port_status_mask", "Reachable ports", base.HEX)
f.payload = ProtoField.bytes("mrc.payload", "Payload")
f.payload_bytes = ProtoField.uint16("mrc.payload_bytes", "Payload length as sent")
f.icrc = ProtoField.uint32("mrc.icrc", "iCRC", base.HEX)
f.icrc_ok = ProtoField.bool("mrc.icrc_ok", "iCRC is correct")
f.ev = ProtoField.uint32("mrc.ev", "EV of this packet", base.HEX)
f.trimmed = ProtoField.bool("mrc.trimmed", "Trimmed")
f.udp_length = ProtoField.uint16("mrc.udp_length", "UDP length as sent")

local bad_size = ProtoExpert.new("mrc.bad_size", "The size does not fit the opcode",
  expert.group.MALFORMED, expert.severity.ERROR)
local bad_icrc = ProtoExpert.new("mrc.bad_icrc", "Bad iCRC", expert.group.CHECKSUM, expert.severity.ERROR)
mrc.experts = { bad_size, bad_icrc }

-- A header is its name, its size and its fields as { field, first byte, bytes }.
local BTH = { "BTH", BTH_SIZE, {
  { f.opcode, 0, 1 }, { f.se, 1, 1 }, { f.pad, 1, 1 }, { f.tver, 1, 1 }, { f.p_key, 2, 2 }, { f.dqp, 5, 3 },
  { f.ar, 8, 1 }, { f.rtx, 8, 1 }, { f.ts, 8, 1 }, { f.psn, 9, 3 } } }
local METH = { "METH", 4, { { f.rqmsn, 0, 2 }, { f.msn, 2, 2 } } }
local TSETH = { "TSETH", 4, { { f.tx_timestamp, 0, 2 }, { f.tsr, 2, 1 }, { f.ftype, 3, 1 } } }
local RETH = { "RETH", 16, { { f.va, 0, 8 }, { f.r_key, 8, 4 }, { f.dmalen, 12, 4 } } }
local IMMDT = { "ImmDt", 4, { { f.immediate, 0, 4 } } }
local AETH = { "AETH", 4, { { f.syndrome, 0, 1 }, { f.msn, 1, 3 } } }
local SETH = { "SETH", 28, {
  { f.m, 1, 1 }, { f.pr, 1, 1 }, { f.ack_psn_offset, 2, 2 }, { f.entropy, 4, 4 }, { f.spdcid, 8, 2 },
  { f.dpdcid, 10, 2 }, { f.cack_psn, 13, 3 }, { f.cc_type, 16, 1 }, { f.mpr, 17, 1 }, { f.sack_offset, 18, 2 },
  { f.sack_bitmap, 20, 8 } } }
local CC_STATE = { "CC_STATE", 8, {
  { f.tx_timestamp, 0, 2 }, { f.ooo_count, 2, 2 }, { f.restore_cwnd, 4, 1 }, { f.rcv_cwnd_pen, 4, 1 },
  { f.rcvd_bytes, 5, 3 } } }
local NETH = { "NETH", 20, {
  { f.nack_reason, 2, 1 }, { f.vendor_info, 3, 1 }, { f.entropy, 4, 4 }, { f.spdcid, 8, 2 }, { f.dpdcid, 10, 2 },
  { f.nack_psn, 13, 3 }, { f.cc_type, 16, 1 }, { f.tx_timestamp, 18, 2 } } }
local PETH = { "PETH", 16, {
  { f.vendor_info, 3, 1 }, { f.probe_id, 4, 2 }, { f.spdcid, 8, 2 }, { f.dpdcid, 10, 2 },
  { f.tx_timestamp, 12, 2 }, { f.tsr, 14, 1 }, { f.ftype, 15, 1 } } }
local ERTH = { "ERTH", 16, {
  { f.request_op, 1, 1 }, { f.vendor_info, 3, 1 }, { f.port_status_mask, 4, 4 },
  { f.tx_timestamp, 12, 2 }, { f.tsr, 14, 1 }, { f.ftype, 15, 1 } } }
local EETH = { "EETH", 36, { { f.response_op, 1, 1 }, { f.tx_timestamp, 28, 2 } } }

local NACK_OPCODE = 0xDD
local CONTROL_HEADERS = {
  [0xD1] = { BTH, AETH },
  [0xD8] = { BTH, ERTH },
  [0xD9] = { BTH, EETH },
  [0xDC] = { BTH, SETH, CC_STATE },
  [NACK_OPCODE] = { BTH, NETH },
  [0xDE] = { BTH, PETH },
}

local function headers_of(tvb)
  local opcode = tvb(0, 1):uint()
  if CONTROL_HEADERS[opcode] then return CONTROL_HEADERS[opcode] end
  local headers = { BTH, METH }
  if tvb(8, 1):bitfield(3, 1) == 1 then table.insert(headers, TSETH) end
  table.insert(headers, RETH)
  if opcode == 0xC9 or opcode == 0xCB then table.insert(headers, IMMDT) end
  return headers
end

-- Shows the fields that are present, and returns the size of the headers when whole.
local function add_headers(tvb, tree)
  local start = 0
  for _, header in ipairs(headers_of(tvb)) do
    local name, size, fields = header[1], header[2], header[3]
    local present = math.min(size, tvb:len() - start)
    if present > 0 then
      local subtree = tree:add(tvb(start, present), name)
      for _, field in ipairs(fields) do
        if field[2] + field[3] <= present then subtree:add(field[1], tvb(start + field[2], field[3])) end
      end
    end
    start = start + size
  end
  return start
end

local CRC_TABLE = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do crc = bit.bxor(bit.rshift(crc, 1), bit.band(crc, 1) * 0xEDB88320) end
  CRC_TABLE[byte] = crc
end

-- Adds `bytes` to a CRC-32, with the bits of `ones` (byte offset to mask) set.
local function add_to_crc(crc, bytes, ones)
  for at = 1, #bytes do
    local byte = bit.bor(bytes:byte(at), ones[at - 1] or 0)
    crc = bit.bxor(bit.rshift(crc, 8), CRC_TABLE[bit.band(bit.bxor(crc, byte), 0xFF)])
  end
  return crc
end

local IPV4_ONES = { [1] = 0xFF, [8] = 0xFF, [10] = 0xFF, [11] = 0xFF }
local IPV6_ONES = { [0] = 0x0F, 0xFF, 0xFF, 0xFF, [7] = 0xFF }

local function icrc_matches(ip, udp, tvb)
  local covered = tvb:len() - ICRC_SIZE
  local crc = add_to_crc(bit.bnot(0), string.rep("\255", 8), {})
  crc = add_to_crc(crc, ip:raw(), ip:bitfield(0, 4) == 4 and IPV4_ONES or IPV6_ONES)
  crc = add_to_crc(crc, udp, {})
  crc = add_to_crc(crc, tvb:raw(0, covered), { [4] = 0xFF })
  return bit.bnot(crc) == bit.tobit(tvb(covered, ICRC_SIZE):le_uint())
end

local ipv4_layers, ipv6_layers = Field.new("ip"), Field.new("ipv6")

-- The bytes of the IP header that was dissected last.
local function inner_ip_header()
  local inner
  for _, layers in ipairs({ { ipv4_layers() }, { ipv6_layers() } }) do
    for _, layer in ipairs(layers) do
      if not inner or layer.offset > inner.offset then inner = layer end
    end
  end
  return inner and inner.range
end

local function is_mrc(tvb, start)
  return tvb:len() >= start + BTH_SIZE and OPCODES[tvb(start, 1):uint()] ~= nil
end

local function add_icrc(tvb, tree, ip, udp)
  local item = tree:add_le(f.icrc, tvb(tvb:len() - ICRC_SIZE, ICRC_SIZE))
  if not (mrc.prefs.check_icrc and ip) then return end
  local ok = icrc_matches(ip, udp, tvb)
  tree:add(f.icrc_ok, ok):set_generated()
  if not ok then item:add_proto_expert_info(bad_icrc) end
end

-- The UDP header as the iCRC sees it.
local function invariant_udp(pinfo, length)
  return Struct.pack(">I2I2I2I2", pinfo.src_port, pinfo.dst_port, length, 0xFFFF)
end

-- Wireshark has already shown an error of the other dissector when it raises it here again.
local function call_dissector(dissector, tvb, pinfo, root)
  pcall(dissector.call, dissector, tvb, pinfo, root)
end

-- Set while a copy of a frame with another UDP length is dissected.
local length_as_sent
local udp_lengths = Field.new("udp.length")
local infiniband = DissectorTable.get("udp.port"):get_dissector(4791)

function mrc.dissector(tvb, pinfo, root)
  if not is_mrc(tvb, 0) then
    -- Running past a snap length below a Lua call breaks Wireshark 4.0's interpreter, so only whole RoCE goes on.
    if pinfo.dst_port ~= 4791 or not infiniband or tvb:len() < tvb:reported_len() then return 0 end
    call_dissector(infiniband, tvb, pinfo, root)
    return tvb:len()
  end
  local opcode = tvb(0, 1):uint()
  local tree = root:add(mrc, tvb())
  local headers_size = add_headers(tvb, tree)

  local ip, lengths = inner_ip_header(), { udp_lengths() }
  local udp_length = length_as_sent or (#lengths > 0 and lengths[#lengths].value) or UDP_SIZE + tvb:reported_len()
  local trimmed = opcode ~= NACK_OPCODE and udp_length > UDP_SIZE + tvb:reported_len()
  local flow_label = ip and ip:bitfield(0, 4) == 6 and ip(2, 2):uint() or 0
  tree:add(f.ev, flow_label * 0x10000 + pinfo.src_port):set_generated()
  tree:add(f.udp_length, udp_length):set_generated()
  tree:add(f.trimmed, trimmed):set_generated()

  pinfo.cols.protocol = "MRC"
  pinfo.cols.info = string.format("%s QP=%d PSN=%d%s%s", OPCODES[opcode], tvb(5, 3):uint(), tvb(9, 3):uint(),
    tvb(8, 1):bitfield(2, 1) == 1 and " [rtx]" or "", trimmed and " [trimmed]" or "")

  local size = trimmed and udp_length - UDP_SIZE or tvb:reported_len()
  local payload_size = size - headers_size - tvb(1, 1):bitfield(2, 2) - ICRC_SIZE
  if payload_size < 0 or (CONTROL_HEADERS[opcode] and payload_size > 0) then
    tree:add_proto_expert_info(bad_size)
    return tvb:len()
  end
  if not CONTROL_HEADERS[opcode] then tree:add(f.payload_bytes, payload_size):set_generated() end
  local present = math.min(payload_size, tvb:len() - headers_size)
  if present > 0 then tree:add(f.payload, tvb(headers_size, present)) end
  if tvb:len() == size then add_icrc(tvb, tree, ip, invariant_udp(pinfo, udp_length)) end
  return tvb:len()
end

for port in pairs(PORTS) do DissectorTable.get("udp.port"):add(port, mrc) end

-- Where the UDP header of an Ethernet frame starts, and where the outermost IP header says that the frame ends.
local function find_udp(tvb)
  local at = 12
  while at + 6 <= tvb:len() and VLAN_TYPES[tvb(at, 2):uint()] do at = at + 4 end
  local protocol = at + 2 <= tvb:len() and IP_TYPES[tvb(at, 2):uint()]
  local frame_end
  at = at + 2
  while at + 20 <= tvb:len() do
    if protocol == UDP then
      return at, frame_end
    elseif protocol == IPV4 then
      frame_end = frame_end or at + tvb(at + 2, 2):uint()
      protocol, at = tvb(at + 9, 1):uint(), at + math.max(20, 4 * tvb(at, 1):bitfield(4, 4))
    elseif protocol == IPV6 then
      frame_end = frame_end or at + 40 + tvb(at + 4, 2):uint()
      protocol, at = tvb(at + 6, 1):uint(), at + 40
    elseif protocol == ROUTING then
      protocol, at = tvb(at, 1):uint(), at + 8 + 8 * tvb(at + 1, 1):uint()
    else
      return nil
    end
  end
end

-- A trimmed packet and its NACK bear the UDP length from before trimming, which Wireshark's UDP dissector calls
-- malformed. So it is given a copy of such a frame, with the length that is present.
local ethernet = Dissector.get("eth_withoutfcs")

local function dissect_with_true_length(tvb, pinfo, root)
  if length_as_sent or tvb:len() < tvb:reported_len() then return false end
  local udp, frame_end = find_udp(tvb)
  if not (udp and PORTS[tvb(udp + 2, 2):uint()] and is_mrc(tvb, udp + UDP_SIZE)) then return false end
  local length, size = tvb(udp + 4, 2):uint(), frame_end - udp
  local is_nack = tvb(udp + UDP_SIZE, 1):uint() == NACK_OPCODE
  if frame_end > tvb:len() or size < UDP_SIZE or length == size or (length < size and not is_nack) then
    return false
  end
  local bytes = tvb:bytes()
  bytes:set_index(udp + 4, math.floor(size / 256))
  bytes:set_index(udp + 5, size % 256)
  length_as_sent = length
  call_dissector(ethernet, bytes:tvb("With the true UDP length"), pinfo, root)
  length_as_sent = nil
  return true
end

Proto("mrc_trim", "UDP lengths of MRC trimming"):register_heuristic("eth", dissect_with_true_length)
