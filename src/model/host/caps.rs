//! Capability bits, under the names of libibverbs.

flags! {
    /// `device_cap_flags` is the low half, `device_cap_flags_ex` the whole.
    DeviceCaps(u64) {
        RESIZE_MAX_WR = 0, BAD_PKEY_CNTR = 1, BAD_QKEY_CNTR = 2, RAW_MULTI = 3, AUTO_PATH_MIG = 4,
        CHANGE_PHY_PORT = 5, UD_AV_PORT_ENFORCE = 6, CURR_QP_STATE_MOD = 7, SHUTDOWN_PORT = 8,
        INIT_TYPE = 9, PORT_ACTIVE_EVENT = 10, SYS_IMAGE_GUID = 11, RC_RNR_NAK_GEN = 12,
        SRQ_RESIZE = 13, N_NOTIFY_CQ = 14, MEM_WINDOW = 17, UD_IP_CSUM = 18, XRC = 20,
        MEM_MGT_EXTENSIONS = 21, MEM_WINDOW_TYPE_2A = 23, MEM_WINDOW_TYPE_2B = 24, RC_IP_CSUM = 25,
        RAW_IP_CSUM = 26, MANAGED_FLOW_STEERING = 29, RAW_SCATTER_FCS = 34,
        PCI_WRITE_END_PADDING = 36,
    }
}

flags! {
    PortCaps(u32) {
        SM = 1, NOTICE_SUP = 2, TRAP_SUP = 3, OPT_IPD_SUP = 4, AUTO_MIGR_SUP = 5, SL_MAP_SUP = 6,
        MKEY_NVRAM = 7, PKEY_NVRAM = 8, LED_INFO_SUP = 9, SYS_IMAGE_GUID_SUP = 11,
        PKEY_SW_EXT_PORT_TRAP_SUP = 12, EXTENDED_SPEEDS_SUP = 14, CAP_MASK2_SUP = 15, CM_SUP = 16,
        SNMP_TUNNEL_SUP = 17, REINIT_SUP = 18, DEVICE_MGMT_SUP = 19, VENDOR_CLASS_SUP = 20,
        DR_NOTICE_SUP = 21, CAP_MASK_NOTICE_SUP = 22, BOOT_MGMT_SUP = 23, LINK_LATENCY_SUP = 24,
        CLIENT_REG_SUP = 25, IP_BASED_GIDS = 26,
    }
}

flags! {
    PortCaps2(u16) {
        SET_NODE_DESC_SUP = 0, INFO_EXT_SUP = 1, VIRT_SUP = 2, SWITCH_PORT_STATE_TABLE_SUP = 3,
        LINK_WIDTH_2X_SUP = 4, LINK_SPEED_HDR_SUP = 5, LINK_SPEED_NDR_SUP = 10,
        LINK_SPEED_XDR_SUP = 12,
    }
}

flags! {
    PortFlags(u8) { GRH_REQUIRED = 0 }
}

flags! {
    /// On-demand paging.
    OdpCaps(u64) { SUPPORT = 0, SUPPORT_IMPLICIT = 1 }
}

flags! {
    OdpOperations(u32) {
        SEND = 0, RECV = 1, WRITE = 2, READ = 3, ATOMIC = 4, SRQ_RECV = 5, FLUSH = 6,
        ATOMIC_WRITE = 7,
    }
}

flags! {
    /// One bit for each kind of queue pair.
    QpTypes(u32) { RC = 2, UC = 3, UD = 4, RAW_PACKET = 8, XRC_SEND = 9, XRC_RECV = 10 }
}

flags! {
    RxHashFunctions(u8) { TOEPLITZ = 0 }
}

flags! {
    RxHashFields(u64) {
        SRC_IPV4 = 0, DST_IPV4 = 1, SRC_IPV6 = 2, DST_IPV6 = 3, SRC_PORT_TCP = 4, DST_PORT_TCP = 5,
        SRC_PORT_UDP = 6, DST_PORT_UDP = 7, IPSEC_SPI = 8, INNER = 31,
    }
}

flags! {
    RawPacketCaps(u32) { CVLAN_STRIPPING = 0, SCATTER_FCS = 1, IP_CSUM = 2, DELAY_DROP = 3 }
}

flags! {
    TagMatchingFlags(u32) { RC = 0 }
}

flags! {
    PciAtomicSizes(u16) { SIZE_4_BYTE = 0, SIZE_8_BYTE = 1, SIZE_16_BYTE = 2 }
}

codes! {
    AtomicCap(u32) { NONE = 0, HCA = 1, GLOB = 2 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn unknown_bits_survive_json() {
        let caps = DeviceCaps::from_bits_retain(1 << 20 | 3 << 38);
        assert_eq!(json!(caps), json!(["xrc", "0xc000000000"]));
        assert_eq!(serde_json::from_value::<DeviceCaps>(json!(caps)).unwrap(), caps);
    }
}
