//! The flags and the usage text of the four stock pingpongs.

use crate::cli::stock::Call;
use crate::cli::stock::format::usage_of_test;
use crate::connect::ConnectionOptions;
use crate::connect::ports::Constraints;
use crate::model::Mtu;
use crate::model::host::{Device, OdpCaps, Selector};
use crate::model::traffic::Transport;
use crate::sys::getopt::{Spec, c_number};
use crate::traffic::PORT;
use crate::traffic::pingpong::Plan;

/// Each with what follows its name in the usage text.
const FLAGS: &[(Spec, &str)] = &[
    ((c"port", 'p', true), "=<port>      listen on/connect to port <port> (default 18515)"),
    ((c"ib-dev", 'd', true), "=<dev>     use IB device <dev> (default first device found)"),
    ((c"ib-port", 'i', true), "=<port>   use port <port> of IB device (default 1)"),
    ((c"size", 's', true), "=<size>      size of message to exchange (default 4096)"),
    ((c"mtu", 'm', true), "=<size>       path MTU (default 1024)"),
    ((c"num-qp", 'q', true), "=<num>     number of QPs to use (default 16)"),
    ((c"rx-depth", 'r', true), "=<dep>   number of receives to post at a time (default 500)"),
    ((c"iters", 'n', true), "=<iters>    number of exchanges (default 1000)"),
    ((c"sl", 'l', true), "=<sl>          service level value"),
    ((c"events", 'e', false), "           sleep on CQ events (default poll)"),
    ((c"gid-idx", 'g', true), "=<gid index> local port gid index"),
    ((c"odp", 'o', false), "\t\t    use on demand paging"),
    ((c"iodp", 'O', false), "\t\t    use implicit on demand paging"),
    ((c"prefetch", 'P', false), "\t    prefetch an ODP MR"),
    ((c"ts", 't', false), "\t            get CQE with timestamp"),
    ((c"chk", 'c', false), "              validate received buffer"),
    ((c"dm", 'j', false), "\t            use device memory"),
    ((c"new_send", 'N', false), "            use new post send WR API"),
];

fn flags(transport: Transport) -> impl Iterator<Item = (Spec, &'static str)> {
    let letters = match transport {
        Transport::Rc => "pdismrnlegoOPtcjN",
        Transport::Uc => "pdismrnlegc",
        Transport::Ud => "pdisrnlegc",
        _ => "pdismqrnlegoc",
    };
    FLAGS.iter().copied().filter(|&((_, letter, _), _)| letters.contains(letter))
}

pub fn usage(program: &str, transport: Transport) -> String {
    let mut usage = usage_of_test(program);
    for ((name, letter, _), usual) in flags(transport) {
        let rest = match (letter, transport) {
            ('s', Transport::Ud) => "=<size>      size of message to exchange (default 2048)",
            ('n', Transport::Srq) => "=<iters>    number of exchanges per QP(default 1000)",
            ('l', Transport::Ud) => {
                "=<SL>          send messages with service level <SL> (default 0)"
            }
            ('c', Transport::Rc) => "\t            validate received buffer",
            _ => usual,
        };
        put!(usage, "  -{letter}, --{}{rest}", name.to_string_lossy());
    }
    usage
}

pub struct Options {
    pub host: Option<String>,
    pub port: u16,
    pub constraints: Constraints,
    pub plan: Plan,
    /// The letters of the flags that ask for a feature of the device.
    pub features: String,
}

impl Options {
    /// `None` where the stock tool prints its usage.
    pub fn parse(call: &Call, transport: Transport) -> Option<Self> {
        let specs: Vec<_> = flags(transport).map(|(spec, _)| spec).collect();
        let mut parsed = call.parse(&specs);
        let connection = ConnectionOptions {
            transport: Some(transport),
            qp_count: (transport == Transport::Srq).then_some(16),
            receive_depth: Some(500),
            ..ConnectionOptions::default()
        };
        let size = Some(if transport == Transport::Ud { 1024 } else { 4096 });
        let mut plan = Plan { connection, size, count: Some(1000), sweep: false };
        let mut constraints = Constraints {
            selector: Selector { device: None, port: Some(1) },
            ..Default::default()
        };
        let mut port = PORT;
        let mut features = String::new();
        for (letter, value) in parsed.options {
            let number = c_number(&value);
            match letter {
                'p' => port = number.try_into().ok()?,
                'd' => constraints.selector.device = Some(value),
                'i' => constraints.selector.port = Some((number >= 1).then_some(number as u8)?),
                's' => plan.size = Some(number as u32),
                'm' => plan.connection.mtu = Some(Mtu::from_bytes(number as u32)?),
                'q' => plan.connection.qp_count = Some(number as u32),
                'r' => plan.connection.receive_depth = Some(number as u32),
                'n' => plan.count = Some((number as u32).into()),
                'l' => plan.connection.sl = number as u8,
                'e' => plan.connection.events = true,
                'g' => constraints.gid_index = number.try_into().ok(),
                'o' | 'O' | 'P' | 't' | 'j' => features.push(letter),
                // Replies are always checked, and either way of posting sends the same packets.
                'c' | 'N' => {}
                _ => return None,
            }
        }
        plan.connection.on_demand = features.contains(['o', 'O']);
        let host = parsed.operands.pop();
        parsed.operands.is_empty().then_some(Self { host, port, constraints, plan, features })
    }

    /// Why the stock tool would not run with these flags on this device.
    pub fn refusal(&self, device: &Device) -> Option<&'static str> {
        let attributes = device.attributes.clone().unwrap_or_default();
        let asked = |letter| self.features.contains(letter);
        let paged = self.plan.connection.on_demand;
        let paging = attributes.odp_caps.unwrap_or_default().general_caps;
        [
            (paged && asked('j'), "DM memory region can't be on demand"),
            (!paged && asked('P'), "prefetch is valid only with on-demand memory region"),
            (paged && !paging.contains(OdpCaps::SUPPORT), "The device isn't ODP capable"),
            (
                asked('O') && !paging.contains(OdpCaps::SUPPORT_IMPLICIT),
                "The device doesn't support implicit ODP",
            ),
            (
                asked('t') && attributes.completion_timestamp_mask.unwrap_or(0) == 0,
                "The device isn't completion timestamp capable",
            ),
            (
                asked('j') && attributes.max_dm_size.unwrap_or(0) == 0,
                "Device doesn't support dm allocation",
            ),
            (
                self.plan.connection.qp_count > self.plan.connection.receive_depth,
                "rx_depth is too small: each QP needs a receive",
            ),
        ]
        .into_iter()
        .find_map(|(applies, refusal)| applies.then_some(refusal))
    }
}
