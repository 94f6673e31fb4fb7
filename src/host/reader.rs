//! Reading devices again and again, while a test or a watch goes on.
//!
//! `Machine::read` forks, which suits the start of a command. A `Reader` may be used at any time,
//! from any thread, with devices open and memory registered.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::counters::{CounterQuery, Sample};
use super::{Machine, Scope, failure};
use crate::model::Result;
use crate::model::host::{Counter, Device, Host, Port};
use crate::sys::isolate::{self, Helper, Lost};

/// The argument that makes this program a reader's child.
pub const CHILD_ARGUMENT: &str = "--read-for-parent";

/// Shorter than a first reading's, since a test or a removal waits meanwhile.
const READ_TIMEOUT: Duration = Duration::from_secs(2);

/// That reading has a deadline for each device, and names the one that hangs.
const HOST_TIMEOUT: Duration = Duration::from_secs(60);

/// Reads this host's sysfs in a child, which starts with the first request and ends with the value.
#[derive(Default)]
pub struct Reader {
    child: Option<Helper>,
    /// By device, each child that a driver has not let go of. Another would only join it there.
    stuck: HashMap<String, Helper>,
}

#[derive(Serialize, Deserialize)]
enum Request {
    Host { scope: Scope, only: Option<String> },
    Complete { device: Box<Device>, scope: Scope },
    Counters(CounterQuery),
    Sample { tree: Option<PathBuf>, query: CounterQuery },
}

impl Reader {
    /// As `Machine::read`.
    pub fn host(&mut self, scope: Scope, only: Option<&str>) -> Result<Host> {
        let request = Request::Host { scope, only: only.map(str::to_owned) };
        self.ask(only.unwrap_or("a device"), &request)?
    }

    /// Adds what sysfs has to what is known of a device.
    pub fn complete(&mut self, device: Device, scope: Scope) -> Result<Device> {
        let name = device.name.clone();
        self.ask(&name, &Request::Complete { device: Box::new(device), scope })
    }

    /// `None` if the device has no such port, or is gone.
    pub fn port(&mut self, device: &str, port: u8) -> Result<Option<Port>> {
        Ok(self.complete(Device::named(device), Scope::LISTING)?.port(port).cloned())
    }

    pub fn counters(&mut self, query: &CounterQuery) -> Result<Vec<Counter>> {
        self.ask(&query.device, &Request::Counters(query.clone()))
    }

    /// `None` if the port is gone. With a `tree`, that is read in place of this host's sysfs.
    pub(super) fn sample(
        &mut self,
        tree: Option<PathBuf>,
        query: &CounterQuery,
    ) -> Result<Option<Sample>> {
        self.ask(&query.device, &Request::Sample { tree, query: query.clone() })
    }

    fn ask<T: DeserializeOwned>(&mut self, device: &str, request: &Request) -> Result<T> {
        self.stuck.retain(|_, child| !child.has_ended());
        if self.stuck.contains_key(device) {
            return Err(failure::lost(device, &Lost::Hung(READ_TIMEOUT)));
        }
        // A job's manager signals every process of the job, and so may have ended the child.
        self.child.take_if(|child| child.has_ended());
        let child = self.child.take().map_or_else(|| Helper::start(CHILD_ARGUMENT), Ok);
        let mut child = child.map_err(|lost| failure::lost(device, &lost))?;
        let is_whole_host = matches!(request, Request::Host { .. });
        match child.ask(request, if is_whole_host { HOST_TIMEOUT } else { READ_TIMEOUT }) {
            Ok(answer) => {
                self.child = Some(child);
                answer
            }
            Err(lost) => {
                self.stuck.insert(device.to_owned(), child);
                Err(failure::lost(device, &lost))
            }
        }
    }
}

/// The child's whole work.
pub fn serve() -> io::Result<()> {
    let machine = Machine::live();
    isolate::serve(|request| machine.as_ref().map(|machine| answer(machine, request)))
}

fn answer(machine: &Machine, request: Request) -> Value {
    match request {
        Request::Host { scope, only } => json!(machine.read(scope, only.as_deref())),
        Request::Complete { device, scope } => json!(machine.complete(*device, scope)),
        Request::Counters(query) => json!(machine.counters(&query)),
        Request::Sample { tree: None, query } => json!(machine.sample(&query)),
        Request::Sample { tree: Some(tree), query } => {
            json!(Machine::captured(&tree).ok().and_then(|tree| tree.sample(&query)))
        }
    }
}
