//! The profile in `~/.aws`: its region and endpoint, and its keys, which are renewed as they age.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use flume_core::lock;
use flume_io::store::StoreSettings;
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use reqsign_aws_core::{DefaultCredentialProvider, ProcessCredentialProvider, SharedConfig};
use reqsign_core::{Context, ProvideCredentialDyn};

use super::context;
use crate::runtime::{Outcome, block_on, failure, text_of};

const KEY_ID: &str = "AWS_ACCESS_KEY_ID";
const ENDPOINTS: [&str; 3] = ["AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"];

/// A profile with one of these has credentials, in the order in which the AWS tools take them.
const SOURCES: [&str; 5] =
    ["role_arn", "sso_session", "sso_start_url", "aws_access_key_id", PROCESS];
const PROCESS: &str = "credential_process";

/// Other tools rewrite a file's keys without saying when they expire.
const REREAD_AFTER: Duration = Duration::from_secs(5 * 60);

/// Adds to `settings` what they leave to the profile. Gives the source of its keys, if they are used.
pub(super) fn apply(settings: &mut StoreSettings) -> io::Result<Option<Arc<ProfileKeys>>> {
    // A worker's files may be of another account, and its driver has applied its own.
    if StoreSettings::are_adopted() {
        return Ok(None);
    }
    let context = context::with(settings);
    let profile = block_on(async || SharedConfig::new().load(&context).await)?
        .map_err(|cause| io::Error::other(format!("cannot read the files in ~/.aws: {cause}")))?;
    let refuse = |why| Err(io::Error::other(format!("the AWS profile `{}` {why}", profile.name())));
    let has_any = |names: &[&str]| names.iter().any(|name| settings.0.contains_key(*name));
    let source = SOURCES.into_iter().find(|key| profile.get(key).is_some());
    let has_settings = ["region", "endpoint_url", "services", "output"].map(|key| profile.get(key));
    if has_any(&["AWS_PROFILE"]) && source.is_none() && has_settings.iter().all(Option::is_none) {
        return refuse("is missing or empty; check AWS_PROFILE");
    }
    let takes_endpoint = !has_any(&ENDPOINTS)
        && !settings.is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")
        && profile.get("ignore_configured_endpoint_urls") != Some("true");
    if takes_endpoint && profile.get("services").is_some() {
        return refuse("has a `services` section, which is not read; set AWS_ENDPOINT_URL_S3");
    }
    let has_own_keys = has_any(&[KEY_ID, "AWS_SECRET_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE"])
        || settings.is_on("AWS_SKIP_SIGNATURE");
    let endpoint = profile.endpoint_url().filter(|_| takes_endpoint);
    for (name, value) in [("AWS_REGION", profile.region()), ("AWS_ENDPOINT", endpoint)] {
        settings.0.extend(value.map(|value| (name.to_owned(), value.to_owned())));
    }
    let Some(source) = source.filter(|_| !has_own_keys) else { return Ok(None) };
    let keys = ProfileKeys::shared(settings, profile.name(), source, context);
    let now = block_on(async || keys.get_credential().await)?;
    let now = now.map_err(|cause| io::Error::other(text_of(&cause)))?;
    settings.0.remove("AWS_SESSION_TOKEN");
    settings.0.extend(now.token.clone().map(|token| ("AWS_SESSION_TOKEN".into(), token)));
    settings.0.insert(KEY_ID.into(), now.key_id.clone());
    settings.0.insert("AWS_SECRET_ACCESS_KEY".into(), now.secret_key.clone());
    Ok(Some(keys))
}

pub(super) struct ProfileKeys {
    name: String,
    context: Context,
    source: Box<dyn ProvideCredentialDyn<Credential = reqsign_aws_core::Credential>>,
    /// Held during a renewal, so that requests wait for one and do not each make their own.
    current: tokio::sync::Mutex<Option<Lease>>,
}

struct Lease {
    keys: Arc<AwsCredential>,
    renew_at: SystemTime,
    expires_at: Option<SystemTime>,
}

impl ProfileKeys {
    /// All buckets share one, since a `credential_process` may ask the user something.
    fn shared(settings: &StoreSettings, name: &str, source: &str, context: Context) -> Arc<Self> {
        static LAST: Mutex<Option<(StoreSettings, Arc<ProfileKeys>)>> = Mutex::new(None);
        let mut last = lock(&LAST);
        last.take_if(|(known, _)| known != settings);
        let new = || {
            let source: Box<dyn ProvideCredentialDyn<Credential = _>> = if source == PROCESS {
                // The library's chain would hide why the process failed.
                Box::new(ProcessCredentialProvider::new())
            } else {
                let chain = DefaultCredentialProvider::builder().no_env().no_web_identity();
                Box::new(chain.no_ecs().no_imds().build())
            };
            let keys = Self { name: name.to_owned(), context, source, current: None.into() };
            (settings.clone(), Arc::new(keys))
        };
        Arc::clone(&last.get_or_insert_with(new).1)
    }

    async fn fetch(&self) -> Outcome<Lease> {
        let refuse = |why: &dyn std::fmt::Display| {
            failure(format!("the AWS profile `{}` gave no credentials: {why}", self.name))
        };
        let found = self.source.provide_credential_dyn(&self.context).await;
        let found = found.map_err(|cause| refuse(&cause))?;
        let found = found.ok_or_else(|| refuse(&"its settings are incomplete"))?;
        let (now, expires_at) = (SystemTime::now(), found.expires_in.map(|at| at.as_system_time()));
        // Halfway, so that the keys which a stage takes to its workers have long to live.
        let half = expires_at.map(|at| at.duration_since(now).map(|left| left / 2)).transpose();
        let half = half.map_err(|_| refuse(&"its keys have expired"))?;
        let (key_id, secret_key) = (found.access_key_id, found.secret_access_key);
        let keys = Arc::new(AwsCredential { key_id, secret_key, token: found.session_token });
        Ok(Lease { keys, renew_at: now + half.unwrap_or(REREAD_AFTER), expires_at })
    }
}

#[async_trait]
impl CredentialProvider for ProfileKeys {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> Outcome<Arc<AwsCredential>> {
        let mut current = self.current.lock().await;
        if let Some(lease) = current.as_ref().filter(|it| SystemTime::now() < it.renew_at) {
            return Ok(Arc::clone(&lease.keys));
        }
        let lease = self.fetch().await.or_else(|cause| {
            // Keys that still work outlast a failed renewal, which is tried again later.
            let (old, now) = (current.take(), SystemTime::now());
            let left = |old: &Lease| {
                old.expires_at.map_or(Some(REREAD_AFTER), |at| at.duration_since(now).ok())
            };
            old.and_then(|old| Some(Lease { renew_at: now + left(&old)? / 2, ..old })).ok_or(cause)
        })?;
        Ok(Arc::clone(&current.insert(lease).keys))
    }
}

impl std::fmt::Debug for ProfileKeys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ProfileKeys").field(&self.name).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::buckets::client::settings;

    #[test]
    fn a_profiles_endpoint_is_used_or_refused_but_never_missed() {
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("config");
        let text = "[default]\nendpoint_url = http://own\n[profile sectioned]\nservices = own\n";
        std::fs::write(&config, text).unwrap();
        let files = [
            ("AWS_CONFIG_FILE", config.to_str().unwrap()),
            ("AWS_SHARED_CREDENTIALS_FILE", "none"),
        ];
        let endpoint = |variables: &[_]| {
            let mut settings = settings(&[&files, variables].concat());
            apply(&mut settings)
                .map(|_| settings.0.remove("AWS_ENDPOINT"))
                .map_err(|it| it.to_string())
        };
        assert_eq!(endpoint(&[]), Ok(Some("http://own".into())));
        assert_eq!(endpoint(&[("AWS_ENDPOINT", "http://set")]), Ok(Some("http://set".into())));
        assert_eq!(endpoint(&[("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true")]), Ok(None));
        assert!(endpoint(&[("AWS_PROFILE", "sectioned")]).unwrap_err().contains("`services`"));
    }
}
