//! What a port is for.

closed_set! {
    /// What a port is for, in the order in which a command prefers them as its default port.
    /// Each is a rail until its host has been looked at as a whole.
    #[derive(Default)]
    Role { #[default] Rail, Other, BondMember, Smi, NvlinkManagement, Representor }
}

impl Role {
    /// Whether the port can carry data to another host, given a link and an address.
    pub fn reaches_other_hosts(self) -> bool {
        matches!(self, Self::Rail | Self::Other | Self::BondMember)
    }
}
