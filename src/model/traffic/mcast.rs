//! What a multicast test found.

use serde::Serialize;

use super::PortAddress;
use crate::model::host::CounterChange;
use crate::model::{Failure, Gid, Lid};

/// A multicast receiver's count. Without sequence numbers, as from `mckey`, some are null.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Reception {
    /// Distinct, intact messages.
    pub received: u64,
    pub lost: Option<u64>,
    /// Of those lost, the ones that met this receiver's own full queue.
    pub overflowed: Option<u64>,
    pub duplicate: Option<u64>,
    pub reordered: Option<u64>,
    pub corrupt: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct SenderReception {
    /// Its IP address, or on InfiniBand its GID.
    pub sender: String,
    /// Tells two senders on one host apart.
    pub id: String,
    /// The number that the sender says it sends.
    pub sent: Option<u64>,
    /// The number that it set out to send, which is more if it was interrupted.
    pub planned: Option<u64>,
    /// Of those lost, the ones after the last that came.
    pub lost_at_end: Option<u64>,
    #[serde(flatten)]
    pub reception: Reception,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct McastResult {
    /// The name of this host.
    pub hostname: Option<String>,
    pub mgid: Option<Gid>,
    pub mlid: Option<Lid>,
    pub sending_end: Option<PortAddress>,
    pub receiving_end: Option<PortAddress>,
    pub sent: Option<u64>,
    /// `None` for a sender.
    #[serde(skip)]
    pub reception: Option<Reception>,
    pub senders: Vec<SenderReception>,
    /// Messages to the group that are not ours.
    pub foreign: u64,
    /// What a soft receiver dropped.
    pub soft_counters: Vec<CounterChange>,
    pub interrupted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    pub notes: Vec<String>,
}
