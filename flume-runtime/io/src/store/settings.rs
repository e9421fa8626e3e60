//! How to reach the stores: their environment variables, or in a worker process the driver's.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::location::schemes;

static ADOPTED: OnceLock<StoreSettings> = OnceLock::new();

/// The environment variables of every store, secrets included.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoreSettings(pub BTreeMap<String, String>);

impl StoreSettings {
    /// The settings that this process uses.
    #[must_use]
    pub fn current() -> Self {
        ADOPTED.get().cloned().unwrap_or_else(Self::from_env)
    }

    /// This process's own, even if it is a worker. An empty variable counts as unset.
    #[must_use]
    pub fn from_env() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self(variables.filter(|(name, value)| is_setting(name) && !value.is_empty()).collect())
    }

    /// Makes a worker process use the driver's settings in place of its own.
    pub fn adopt(self) {
        ADOPTED.get_or_init(|| self);
    }

    /// Whether the environment variable `name` holds a credential.
    #[must_use]
    pub fn is_secret(name: &str) -> bool {
        // A build without S3 keeps its credentials from a cluster too.
        (name.starts_with("AWS_") || is_setting(name))
            && (name.contains("KEY") || name.ends_with("TOKEN"))
    }

    /// The name and the value of each credential.
    pub fn secrets(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter().filter(|(name, _)| Self::is_secret(name))
    }
}

fn is_setting(name: &str) -> bool {
    schemes().iter().flat_map(|scheme| scheme.variables).any(|start| name.starts_with(start))
}
