//! How to reach the stores: their environment variables, or in a worker process the driver's.

use std::collections::BTreeMap;
use std::io;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::location::connectors;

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

    /// What a driver sends with a stage.
    pub fn for_workers() -> io::Result<Self> {
        let mut settings = Self::current();
        connectors().iter().try_for_each(|it| it.store.share_with_workers(&mut settings))?;
        Ok(settings)
    }

    /// Whether this process is a worker, which has its driver's settings.
    #[must_use]
    pub fn are_adopted() -> bool {
        ADOPTED.get().is_some()
    }

    /// Whether the variable `name` is `1` or `true`.
    #[must_use]
    pub fn is_on(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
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
            && (name.contains("KEY")
                || name.ends_with("TOKEN")
                || name.ends_with("SECRET")
                || name.ends_with("CONNECTION_STRING"))
    }

    /// The name and the value of each credential.
    pub fn secrets(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter().filter(|(name, _)| Self::is_secret(name))
    }
}

fn is_setting(name: &str) -> bool {
    connectors().iter().flat_map(|it| it.variables).any(|start| name.starts_with(start))
}
