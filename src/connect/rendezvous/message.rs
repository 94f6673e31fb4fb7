//! The messages of the rendezvous.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::connect::ports::{MAX_ADDRESSES, MAX_PKEYS};
use crate::connect::{ConnectionOptions, QpAddress};
use crate::control::{Greeting, Service};
use crate::model::host::CounterChange;
use crate::model::traffic::{PortAddress, Transport};
use crate::model::{Cause, Failure, Result, Stage};

/// What a client asks its server to run.
pub trait TestPlan: Serialize + DeserializeOwned {
    const SERVICE: Service;

    fn connection(&mut self) -> &mut ConnectionOptions;

    /// What is out of bounds, in a sentence. The plan may have come from anyone.
    fn problem(&self) -> Option<String>;

    fn check(&self) -> Result<()> {
        let hint = format!("see ibv {} --help", Self::SERVICE.name);
        self.problem().map_or(Ok(()), |problem| Err(Failure::of_arguments(problem, hint)))
    }

    /// Those of a server's addresses that may serve it.
    fn narrow(&self, ports: &[PortAddress]) -> Result<Vec<PortAddress>> {
        Ok(ports.to_vec())
    }
}

/// What follows the greeting, in the order in which it is sent. Either side may skip to `Farewell`,
/// which is how a server of any version refuses a client.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Accept(Box<Accept>),
    ClientAddress(QpAddress),
    Ready,
    /// A word of the test's own, by which the two keep in step.
    Step(Value),
    Farewell(Box<Outcome>),
}

/// What a client's greeting brings: its plan, and the addresses that it offers as the path's end.
#[derive(Serialize, Deserialize)]
pub struct Hello<P> {
    pub plan: P,
    pub ends: Vec<PortAddress>,
}

impl<P: TestPlan> Hello<P> {
    /// Fails unless all of it is within limits.
    pub fn read(greeting: Greeting) -> Result<Self> {
        let hello: Self = greeting.body(P::SERVICE.name)?;
        let has_too_many_keys = |end: &PortAddress| end.pkeys.len() > MAX_PKEYS;
        if hello.ends.len() > MAX_ADDRESSES || hello.ends.iter().any(has_too_many_keys) {
            let message = format!(
                "the client offers more than {MAX_ADDRESSES} addresses or {MAX_PKEYS} P_Keys"
            );
            let hint = "give the client a port with -d";
            return Err(Failure::new(Stage::Rendezvous, Cause::Protocol, message, hint));
        }
        hello.plan.check()?;
        Ok(hello)
    }
}

/// The path that the server chose, and its own queue pairs.
#[derive(Serialize, Deserialize)]
pub struct Accept {
    pub client: PortAddress,
    pub server: PortAddress,
    pub server_address: QpAddress,
    /// The server's choice, where the plan leaves one.
    pub transport: Transport,
}

/// How the run went on one side.
#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    pub error: Option<Failure>,
    pub counters: Vec<CounterChange>,
    pub retransmissions: Option<u64>,
    pub interrupted: bool,
    /// The test's own. A refusal has none.
    #[serde(default)]
    pub figures: Value,
}
