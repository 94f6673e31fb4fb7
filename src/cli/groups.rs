//! `mcast groups` and `mcast join`, which speak to the subnet administrator.

use std::time::Duration;

use super::options::{Choice, duration, mtu};
use super::{Console, Exit, Global, Outcome};
use crate::model::{Failure, Gid, Mtu, PKey, text};
use crate::report::Tone;
use crate::report::groups::Groups;
use crate::subnet::Need;
use crate::subnet::groups::{self, GroupSettings};

/// List the InfiniBand subnet's multicast groups
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv mcast groups
  ibv mcast groups --sm-key 1"))]
pub struct List {
    #[command(flatten)]
    choice: Choice,
    /// The subnet administrator's key, with which it tells the members (opensm's default is 1)
    #[arg(long, value_name = "KEY", value_parser = text::number::<u64>)]
    sm_key: Option<u64>,
}

impl List {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        let mut client = self.choice.open_subnet(global, None, Need::Subnet)?;
        let (groups, complete) = groups::list(&mut client, self.sm_key)?;
        let notes = Vec::from_iter(self.sm_key.is_none().then_some("--sm-key shows the members."));
        console.show(&Groups { complete, groups, notes })?;
        Ok(Exit::passed(complete))
    }
}

/// Join or create an InfiniBand multicast group, hold it, and leave
#[derive(clap::Args)]
#[command(after_help = examples!("
  ibv mcast join ff12:401b:ffff::1234 --duration 1min"))]
pub struct Join {
    /// The group
    mgid: Gid,
    #[command(flatten)]
    choice: Choice,
    /// How long to stay [default: until Ctrl-C]
    #[arg(long, value_parser = duration)]
    duration: Option<Duration>,
    /// A new group's partition [default: the one in the MGID, or the default partition]
    #[arg(long)]
    pkey: Option<PKey>,
    /// A new group's Q_Key [default: IPoIB's for one of its MGIDs, else 0x01234567]
    #[arg(long, value_parser = text::number::<u32>)]
    qkey: Option<u32>,
    /// The group's MTU [default: the subnet administrator's choice]
    #[arg(long, value_parser = mtu)]
    mtu: Option<Mtu>,
}

impl Join {
    pub fn run(self, global: &Global, console: &mut Console) -> Outcome {
        if self.mgid.0[0] != 0xff {
            let message = format!("{} is not an MGID", self.mgid.ip());
            let hint = "an MGID begins with ff";
            Err(Failure::of_arguments(message, hint))?;
        }
        let mut client = self.choice.open_subnet(global, None, Need::Subnet)?;
        client.cancel.on_hangup_too()?;
        let joined = match groups::join(
            &mut client,
            self.mgid,
            &GroupSettings { pkey: self.pkey, qkey: self.qkey, mtu: self.mtu },
        ) {
            Ok(joined) => joined,
            Err(failure) => return console.show_or_fail::<Groups>(Err(failure)),
        };
        let note = match (joined.was_member, joined.created) {
            (true, _) => "The port was a member already, and stays one.",
            (_, true) => "Created the group.",
            _ => "Joined the group.",
        };
        let shown =
            console.show(&Groups { complete: true, groups: vec![joined.group], notes: vec![note] });
        if !joined.was_member {
            console.aside(|document| document.line(Tone::Faint, "Holding it; Ctrl-C leaves."));
            if shown.is_ok() {
                groups::hold(&client, self.duration);
            }
            groups::leave(&mut client, self.mgid)?;
        }
        Ok(shown.map(|()| Exit::FINE)?)
    }
}
