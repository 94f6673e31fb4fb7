//! The messages of the rendezvous. Every release must read them, so their JSON names are fixed,
//! and a new field is optional.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TestPlan;
use crate::connect::QpAddress;
use crate::connect::ports::{MOST_ADDRESSES, MOST_PKEYS};
use crate::model::{Cause, CounterChange, Failure, PortAddress, Stage, Transport};

const SAME_RELEASE: &str = "run one release of ibv on both ends";

/// In the order in which they are sent. Either side may skip to `Outcome`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Hello(Box<Hello<Value>>),
    Accept(Box<Accept>),
    #[serde(rename = "card")]
    ClientAddress(QpAddress),
    Ready,
    /// A word of the test's own, by which the two keep in step.
    Step(Value),
    #[serde(rename = "farewell")]
    Outcome(Box<Outcome>),
}

/// The client's plan, and the addresses that it offers.
#[derive(Serialize, Deserialize)]
pub struct Hello<P> {
    pub version: u32,
    pub plan: P,
    #[serde(rename = "ends")]
    pub ports: Vec<PortAddress>,
}

impl Hello<Value> {
    /// The greeting with its plan read, if all of it is within limits.
    pub fn checked<P: TestPlan>(self) -> Result<Hello<P>, Failure> {
        let refusal =
            |cause, message: String| Failure::new(Stage::Rendezvous, cause, message, SAME_RELEASE);
        let Self { version, plan, ports } = self;
        if ports.len() > MOST_ADDRESSES || ports.iter().any(|port| port.pkeys.len() > MOST_PKEYS) {
            let message = format!(
                "the client offers more than {MOST_ADDRESSES} addresses or {MOST_PKEYS} P_Keys"
            );
            return Err(refusal(Cause::Protocol, message));
        }
        let plan = P::deserialize(plan).map_err(|error| {
            let message = format!("the client does not run ibv {} ({error})", P::COMMAND);
            let hint = "run one command on both ends, or give the server --keep, which serves any";
            Failure::new(Stage::Rendezvous, Cause::Protocol, message, hint)
        })?;
        if version != plan.version() {
            let own = plan.version();
            let message = format!(
                "the client speaks version {version} of the rendezvous, and the server {own}"
            );
            return Err(refusal(
                if version > own { Cause::TooNew } else { Cause::Mismatch },
                message,
            ));
        }
        plan.check()?;
        Ok(Hello { version, plan, ports })
    }
}

/// The path that the server chose, and its own queue pairs.
#[derive(Serialize, Deserialize)]
pub struct Accept {
    pub client: PortAddress,
    pub server: PortAddress,
    #[serde(rename = "card")]
    pub server_address: QpAddress,
    /// The server's choice, where the plan leaves one. The first release does not send it.
    pub transport: Option<Transport>,
}

/// How the run went on one side.
#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    pub error: Option<Failure>,
    pub counters: Vec<CounterChange>,
    pub retransmissions: Option<u64>,
    pub interrupted: bool,
    /// The test's own figures, which stand beside the fields above.
    #[serde(flatten)]
    figures: serde_json::Map<String, Value>,
}

impl Outcome {
    /// `figures` is a struct. Its fields join the message's own.
    pub fn with_figures(figures: &impl Serialize) -> Self {
        match serde_json::to_value(figures) {
            Ok(Value::Object(figures)) => Self { figures, ..Self::default() },
            _ => Self::default(),
        }
    }

    /// `None` if the peer's figures are not of this test.
    pub fn figures<F: DeserializeOwned>(&self) -> Option<F> {
        F::deserialize(&self.figures).ok()
    }
}
