//! The flags and the usage text of the four stock pingpongs.

use crate::cli::stock::Call;
use crate::connect::ConnectionOptions;
use crate::connect::ports::Constraints;
use crate::model::Mtu;
use crate::model::host::{Device, OdpCaps, Selector};
use crate::model::traffic::Transport;
use crate::sys::getopt::{Spec, c_number};
use crate::traffic::PORT;
use crate::traffic::pingpong::Plan;

const SPECS: &[Spec] = &[
    (c"port", 'p', true),
    (c"ib-dev", 'd', true),
    (c"ib-port", 'i', true),
    (c"size", 's', true),
    (c"mtu", 'm', true),
    (c"num-qp", 'q', true),
    (c"rx-depth", 'r', true),
    (c"iters", 'n', true),
    (c"sl", 'l', true),
    (c"events", 'e', false),
    (c"gid-idx", 'g', true),
    (c"odp", 'o', false),
    (c"iodp", 'O', false),
    (c"prefetch", 'P', false),
    (c"ts", 't', false),
    (c"chk", 'c', false),
    (c"dm", 'j', false),
    (c"new_send", 'N', false),
];

fn letters(transport: Transport) -> &'static str {
    match transport {
        Transport::Rc => "pdismrnlegoOPtcjN",
        Transport::Uc => "pdismrnlegc",
        Transport::Ud => "pdisrnlegc",
        _ => "pdismqrnlegoc",
    }
}

fn usage_line(letter: char, transport: Transport) -> &'static str {
    match (letter, transport) {
        ('p', _) => "--port=<port>      listen on/connect to port <port> (default 18515)",
        ('d', _) => "--ib-dev=<dev>     use IB device <dev> (default first device found)",
        ('i', _) => "--ib-port=<port>   use port <port> of IB device (default 1)",
        ('s', Transport::Ud) => "--size=<size>      size of message to exchange (default 2048)",
        ('s', _) => "--size=<size>      size of message to exchange (default 4096)",
        ('m', _) => "--mtu=<size>       path MTU (default 1024)",
        ('q', _) => "--num-qp=<num>     number of QPs to use (default 16)",
        ('r', _) => "--rx-depth=<dep>   number of receives to post at a time (default 500)",
        ('n', Transport::Srq) => "--iters=<iters>    number of exchanges per QP(default 1000)",
        ('n', _) => "--iters=<iters>    number of exchanges (default 1000)",
        ('l', Transport::Ud) => {
            "--sl=<SL>          send messages with service level <SL> (default 0)"
        }
        ('l', _) => "--sl=<sl>          service level value",
        ('e', _) => "--events           sleep on CQ events (default poll)",
        ('g', _) => "--gid-idx=<gid index> local port gid index",
        ('o', _) => "--odp\t\t    use on demand paging",
        ('O', _) => "--iodp\t\t    use implicit on demand paging",
        ('P', _) => "--prefetch\t    prefetch an ODP MR",
        ('t', _) => "--ts\t            get CQE with timestamp",
        ('c', Transport::Rc) => "--chk\t            validate received buffer",
        ('c', _) => "--chk              validate received buffer",
        ('j', _) => "--dm\t            use device memory",
        _ => "--new_send            use new post send WR API",
    }
}

pub fn usage(program: &str, transport: Transport) -> String {
    let options = letters(transport)
        .chars()
        .map(|letter| format!("  -{letter}, {}\n", usage_line(letter, transport)));
    format!(
        "Usage:\n  {program}            start a server and wait for connection\n  \
         {program} <host>     connect to server at <host>\n\nOptions:\n{}",
        options.collect::<String>()
    )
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
        let specs: Vec<_> =
            SPECS.iter().filter(|spec| letters(transport).contains(spec.1)).copied().collect();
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
