//! How to reach S3: the standard `AWS_*` variables, or in a worker process the driver's.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub(super) const INSTANCE_CREDENTIALS: &str = "FLUME_S3_INSTANCE_CREDENTIALS";

/// These start the names of settings that lead to one machine's own credentials.
const OF_THE_MACHINE: [&str; 4] =
    ["AWS_WEB_IDENTITY_", "AWS_ROLE_", "AWS_CONTAINER_", "AWS_METADATA_"];

static ADOPTED: OnceLock<StoreSettings> = OnceLock::new();

/// Every setting of the object store, secrets included.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoreSettings(pub(super) BTreeMap<String, String>);

impl StoreSettings {
    /// The settings that this process uses.
    #[must_use]
    pub fn current() -> Self {
        ADOPTED.get().cloned().unwrap_or_else(Self::from_env)
    }

    /// Makes a worker process use the driver's settings in place of its own.
    pub fn adopt(self) {
        ADOPTED.get_or_init(|| self.on_machine_with(Self::from_env()));
    }

    /// Whether the environment variable `name` holds a credential.
    #[must_use]
    pub fn is_secret(name: &str) -> bool {
        name.starts_with("AWS_") && (name.contains("KEY") || name.ends_with("TOKEN"))
    }

    fn from_env() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        Self::new(std::env::vars_os().filter_map(text))
    }

    pub fn new(variables: impl Iterator<Item = (String, String)>) -> Self {
        let is_ours = |name: &str| name.starts_with("AWS_") || name == INSTANCE_CREDENTIALS;
        Self(variables.filter(|(name, value)| is_ours(name) && !value.is_empty()).collect())
    }

    /// A driver that has no keys to send relies on each machine's own way to get some.
    fn on_machine_with(mut self, own: Self) -> Self {
        let is_of_machine =
            |name: &String| OF_THE_MACHINE.iter().any(|start| name.starts_with(start));
        if !self.0.contains_key("AWS_ACCESS_KEY_ID") {
            self.0.retain(|name, _| !is_of_machine(name));
            self.0.extend(own.0.into_iter().filter(|(name, _)| is_of_machine(name)));
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::StoreSettings;

    fn settings(variables: &[(&str, &str)]) -> StoreSettings {
        StoreSettings::new(variables.iter().map(|&(name, value)| (name.into(), value.into())))
    }

    #[test]
    fn a_worker_keeps_only_its_own_role() {
        let worker = || settings(&[("AWS_ENDPOINT", "worker"), ("AWS_ROLE_ARN", "worker")]);
        let with_keys = settings(&[("AWS_ENDPOINT_URL_S3", "driver"), ("AWS_ACCESS_KEY_ID", "k")]);
        assert!(with_keys.clone().on_machine_with(worker()) == with_keys);
        let with_role = settings(&[("AWS_REQUEST_PAYER", "true"), ("AWS_ROLE_ARN", "driver")]);
        let expected = settings(&[("AWS_REQUEST_PAYER", "true"), ("AWS_ROLE_ARN", "worker")]);
        assert!(with_role.on_machine_with(worker()) == expected);
    }
}
