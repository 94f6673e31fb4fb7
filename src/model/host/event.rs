//! Something that happened to a device or a port, and the flaps that such events add up to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

codes! {
    /// The codes below 1000 are those of libibverbs. The last four are 1000 more than their traps.
    EventKind(u32) {
        CQ_ERR = 0, QP_FATAL = 1, QP_REQ_ERR = 2, QP_ACCESS_ERR = 3, COMM_EST = 4, SQ_DRAINED = 5,
        PATH_MIG = 6, PATH_MIG_ERR = 7, DEVICE_FATAL = 8, PORT_ACTIVE = 9, PORT_ERR = 10,
        LID_CHANGE = 11, PKEY_CHANGE = 12, SM_CHANGE = 13, SRQ_ERR = 14, SRQ_LIMIT_REACHED = 15,
        QP_LAST_WQE_REACHED = 16, CLIENT_REREGISTER = 17, GID_CHANGE = 18, WQ_FATAL = 19,
        DEVICE_SPEED_CHANGE = 20,
        DEVICE_ADDED = 1000, DEVICE_REMOVED = 1001, SUMMARY = 1002,
        GID_IN_SERVICE = 1064, GID_OUT_OF_SERVICE = 1065,
        GROUP_CREATED = 1066, GROUP_DELETED = 1067,
    }
}

impl EventKind {
    #[cfg(test)]
    pub fn is_from_verbs(self) -> bool {
        self.0 < 1000
    }

    pub fn has_port(self) -> bool {
        matches!(self.0, 9..=13 | 17 | 18)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Event {
    /// In RFC 3339, UTC.
    pub time: String,
    pub hostname: Option<String>,
    pub device: Option<String>,
    pub port: Option<u8>,
    pub event: EventKind,
    /// The port or group that an event of the subnet is about.
    pub gid: Option<crate::model::Gid>,
    #[serde(default)]
    pub changes: Vec<Change>,
    /// On `port_active`: how long the port was down, if it was seen to go.
    pub down_s: Option<f64>,
    /// What it means for running jobs, or what could not be learned of it.
    pub note: Option<String>,
}

impl Event {
    pub fn new(time: String, device: &str, port: Option<u8>, event: EventKind) -> Self {
        Self {
            time,
            hostname: None,
            device: Some(device.into()),
            port,
            event,
            gid: None,
            changes: Vec::new(),
            down_s: None,
            note: None,
        }
    }

    /// Whether it concerns `DEVICE` or `DEVICE/PORT`. A device's own event concerns each port.
    pub fn is_of(&self, wanted: &str) -> bool {
        let Some(rest) = self.device.as_ref().and_then(|name| wanted.trim().strip_prefix(name))
        else {
            return false;
        };
        let port = rest.strip_prefix(['/', ':']).and_then(|number| number.parse::<u8>().ok());
        rest.is_empty() || (port.is_some() && (self.port.is_none() || self.port == port))
    }
}

/// A value before and after an event. An empty slot is null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Change {
    /// `gid`, `pkey`, `lid`, `sm_lid` or `rate_gbps`.
    pub field: String,
    pub index: Option<u32>,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// One port's outages.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Flaps {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hostname: Option<String>,
    pub device: String,
    pub port: u8,
    pub times_down: u64,
    /// Of the outages that ended.
    pub down_s: f64,
    pub longest_down_s: f64,
    pub still_down: bool,
}

/// Adds up a stream of events, live or replayed.
#[derive(Default)]
pub struct FlapTally {
    pub events: u64,
    pub last: Option<Event>,
    /// By host too, since the logs of several may have been joined.
    ports: BTreeMap<(Option<String>, String, u8), Flaps>,
}

impl FlapTally {
    pub fn add(&mut self, event: Event) {
        self.events += 1;
        self.count_flap(&event);
        self.last = Some(event);
    }

    fn count_flap(&mut self, event: &Event) {
        let (Some(device), Some(port)) = (&event.device, event.port) else { return };
        let hostname = event.hostname.clone();
        let key = (hostname.clone(), device.clone(), port);
        if event.event == EventKind::PORT_ERR {
            let none_yet = Flaps { hostname, device: device.clone(), port, ..Flaps::default() };
            let flaps = self.ports.entry(key).or_insert(none_yet);
            flaps.times_down += u64::from(!flaps.still_down);
            flaps.still_down = true;
        } else if let (EventKind::PORT_ACTIVE, Some(flaps)) =
            (event.event, self.ports.get_mut(&key))
        {
            flaps.still_down = false;
            flaps.down_s += event.down_s.unwrap_or(0.0);
            flaps.longest_down_s = flaps.longest_down_s.max(event.down_s.unwrap_or(0.0));
        }
    }

    pub fn flaps(&self) -> Vec<Flaps> {
        self.ports.values().cloned().collect()
    }
}
