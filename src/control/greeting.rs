//! A caller's first message, which names the protocol's version and the test.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Channel, ChannelError};
use crate::model::{Cause, Failure, Result, Stage};

/// Raise this with any change to a message of any test.
const VERSION: u32 = 2;

#[derive(Deserialize)]
pub struct Greeting {
    version: u32,
    /// The rest is read only once the version is known to be ours.
    #[serde(flatten)]
    fields: Map<String, Value>,
}

impl Greeting {
    /// `body` is a struct. Its fields stand beside the version and the test.
    pub fn send(
        channel: &mut Channel,
        test: &str,
        body: &impl Serialize,
    ) -> Result<(), ChannelError> {
        #[derive(Serialize)]
        struct Hello<'a, B> {
            version: u32,
            test: &'a str,
            #[serde(flatten)]
            body: B,
        }
        channel.send(&json!({"hello": Hello { version: VERSION, test, body }}))
    }

    /// The greeting, if it has come. Every version's is an object of one key, with `version` below.
    pub fn poll(channel: &mut Channel) -> Result<Option<Self>, ChannelError> {
        let Some(message) = channel.poll::<BTreeMap<String, Self>>()? else { return Ok(None) };
        message.into_values().next().map(Some).ok_or(ChannelError::Unexpected)
    }

    pub fn test(&self) -> Option<&str> {
        self.fields.get("test")?.as_str()
    }

    /// What the caller sent with it, or the refusal to give a caller of another version or test.
    pub fn body<B: DeserializeOwned>(self, test: &str) -> Result<B> {
        let refusal =
            |cause, message: String, hint| Failure::new(Stage::Rendezvous, cause, message, hint);
        let same_release = "run one release of ibv at both ends";
        let version = self.version;
        if version != VERSION {
            let cause = if version > VERSION { Cause::TooNew } else { Cause::Mismatch };
            let message = format!(
                "the client speaks version {version} of the protocol, and the server {VERSION}"
            );
            return Err(refusal(cause, message, same_release));
        }
        if self.test() != Some(test) {
            let theirs = self.test().unwrap_or("with no test");
            let message = format!("the client runs ibv {theirs:.32}, and the server ibv {test}");
            let hint = "run one command at both ends; a server with --keep serves any pair's test";
            return Err(refusal(Cause::Protocol, message, hint));
        }
        B::deserialize(self.fields).map_err(|error| {
            let message = format!("the client's greeting cannot be read: {error}");
            refusal(Cause::Protocol, message, same_release)
        })
    }
}
