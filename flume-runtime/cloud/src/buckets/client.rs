//! What every service's client is made with.

use std::io;
use std::str::FromStr;
use std::time::Duration;

use flume_io::store::StoreSettings;
use object_store::{ClientOptions, RetryConfig};

pub(crate) use super::responses::TidyResponses;

/// Limits how long the server may send nothing, but not a request's whole time.
pub(crate) fn limits(silence: Duration) -> ClientOptions {
    ClientOptions::new().with_timeout_disabled().with_read_timeout(silence)
}

/// See [`crate::retry`].
pub(crate) fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

/// The settings that start with `prefix` and that the library knows.
pub(crate) fn known<K: FromStr>(
    settings: &StoreSettings,
    prefix: &str,
) -> impl Iterator<Item = (K, String)> {
    let own = settings.0.iter().filter(move |(name, _)| name.starts_with(prefix));
    own.filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value.clone())))
}

/// Checks the settings that start with `prefix`, where the library's own refusal would not help.
pub(crate) fn check(
    settings: &StoreSettings,
    prefix: &str,
    endpoint: Option<&str>,
) -> io::Result<()> {
    let allow_http = format!("{prefix}ALLOW_HTTP");
    if endpoint.is_some_and(|url| url.starts_with("http:")) && !settings.is_on(&allow_http) {
        let advice = format!("the endpoint is plain HTTP; set {allow_http}=true to use it");
        return Err(io::Error::other(advice));
    }
    // The library panics on a credential that cannot go in a header, and prints it.
    let is_json = |name: &str| name == "GOOGLE_SERVICE_ACCOUNT_KEY";
    let mut secrets =
        settings.secrets().filter(|(name, _)| name.starts_with(prefix) && !is_json(name));
    match secrets.find(|(_, value)| value.contains(char::is_control)) {
        Some((name, _)) => {
            Err(io::Error::other(format!("{name} has a line break or control character in it")))
        }
        None => Ok(()),
    }
}

/// Keeps a name from changing the address that it becomes part of.
pub(crate) fn check_name(name: &str, of: &str) -> io::Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._$".contains(&byte);
    if name.trim_matches('.').is_empty() || !name.bytes().all(is_allowed) {
        return Err(io::Error::other(format!("{name:?} is not the name of {of}")));
    }
    Ok(())
}

#[cfg(test)]
pub(crate) fn settings(variables: &[(&str, &str)]) -> StoreSettings {
    StoreSettings(variables.iter().map(|&(name, value)| (name.into(), value.into())).collect())
}
