//! Makes S3's clients from the standard `AWS_*` variables and profiles, with errors that say what to set.

mod context;
mod profile;

use std::io;
use std::time::Duration;

use flume_io::store::StoreSettings;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

use crate::buckets::bucket::{AnyClient, describe_error};
use crate::buckets::client::{self, TidyResponses};
use crate::buckets::service::{Provider, Service};

const INSTANCE_CREDENTIALS: &str = "FLUME_S3_INSTANCE_CREDENTIALS";

pub(crate) const VARIABLES: &[&str] = &["AWS_", INSTANCE_CREDENTIALS];

pub(crate) static STORE: Service = Service::new(Provider {
    connect,
    share: |settings| profile::apply(settings).map(drop),
    keys_per_deletion: 1000,
});

/// These start the names of settings that lead to one machine's own credentials.
const OF_THE_MACHINE: [&str; 4] =
    ["AWS_WEB_IDENTITY_", "AWS_ROLE_", "AWS_CONTAINER_", "AWS_METADATA_"];

fn connect(settings: &mut StoreSettings, bucket: &str, silence: Duration) -> io::Result<AnyClient> {
    client::check_name(bucket, "a bucket")?;
    let renewed_keys = profile::apply(settings)?;
    *settings = on_machine_with(settings.clone(), StoreSettings::from_env());
    let mut builder = configure(settings, silence)?
        .with_http_connector(TidyResponses)
        .with_retry(client::no_retries())
        .with_bucket_name(bucket);
    if let Some(keys) = renewed_keys {
        builder = builder.with_credentials(keys);
    }
    Ok(Box::new(builder.build().map_err(|cause| describe_error(settings, &cause))?))
}

/// A driver that has no keys to send relies on each machine's `own` way to get some.
fn on_machine_with(mut settings: StoreSettings, own: StoreSettings) -> StoreSettings {
    let is_of_machine = |name: &String| OF_THE_MACHINE.iter().any(|start| name.starts_with(start));
    if !settings.0.contains_key("AWS_ACCESS_KEY_ID") {
        settings.0.retain(|name, _| !is_of_machine(name));
        settings.0.extend(own.0.into_iter().filter(|(name, _)| is_of_machine(name)));
    }
    settings
}

fn configure(settings: &StoreSettings, silence: Duration) -> io::Result<AmazonS3Builder> {
    let builder = AmazonS3Builder::new().with_client_options(client::limits(silence));
    // Of two names for one setting, such as `AWS_DEFAULT_REGION`, the library picks the right one.
    let mut builder =
        client::known(settings, "AWS_").fold(builder, |it, (k, v)| it.with_config(k, v));
    let has = |key| builder.get_config_value(&key).is_some();
    // With none of these, the library would ask the machine's metadata address for keys.
    let has_credentials = has(Key::AccessKeyId)
        || has(Key::SecretAccessKey)
        || has(Key::WebIdentityTokenFile) && has(Key::RoleArn);
    if settings.is_on("AWS_SKIP_SIGNATURE") {
        builder = builder.with_access_key_id("").with_secret_access_key("");
    } else if !has_credentials && !settings.is_on(INSTANCE_CREDENTIALS) {
        return Err(io::Error::other(format!(
            "no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE for \
             a profile in ~/.aws, or {INSTANCE_CREDENTIALS}=1 for the machine's role, or \
             AWS_SKIP_SIGNATURE=true for a public bucket"
        )));
    }
    let endpoint =
        builder.get_config_value(&Key::S3Endpoint).or(builder.get_config_value(&Key::Endpoint));
    client::check(settings, "AWS_", endpoint.as_deref())?;
    Ok(builder)
}

#[cfg(test)]
mod tests {
    use object_store::ClientConfigKey::{ReadTimeout, Timeout};

    use super::*;
    use crate::buckets::bucket::without_secrets;
    use crate::buckets::client::settings;

    const SILENCE: Duration = Duration::from_secs(15 * 60);

    fn refusal(settings: &StoreSettings) -> String {
        configure(settings, SILENCE).unwrap_err().to_string()
    }

    #[test]
    fn no_client_is_made_without_credentials() {
        for variables in [&[][..], &[("AWS_ROLE_ARN", "role")]] {
            let error = refusal(&settings(variables));
            assert!(error.starts_with("no S3 credentials: set AWS_ACCESS_KEY_ID"), "{error}");
            assert!(error.contains("AWS_PROFILE"), "{error}");
        }
    }

    #[test]
    fn errors_show_no_credential() {
        let settings = settings(&[("AWS_ACCESS_KEY_ID", "AKIA1"), ("AWS_SESSION_TOKEN", "t0k\n")]);
        let body = "403: <Error><Code>Denied</Code><Message>AKIA1 may not</Message>\
                    <CanonicalRequest>x-amz-security-token:other</CanonicalRequest></Error>";
        assert_eq!(without_secrets(&settings, body), "Denied: <AWS_ACCESS_KEY_ID> may not");
        assert_eq!(
            refusal(&settings),
            "AWS_SESSION_TOKEN has a line break or control character in it"
        );
    }

    #[test]
    fn only_silence_is_limited_unless_the_user_limits_the_whole_request() {
        let limits = |variables| {
            let builder = configure(&settings(variables), SILENCE).unwrap();
            [Timeout, ReadTimeout].map(|key| builder.get_config_value(&Key::Client(key)))
        };
        assert_eq!(limits(&[("AWS_ACCESS_KEY_ID", "k")]), [None, Some("15m".into())]);
        let chosen = limits(&[("AWS_ACCESS_KEY_ID", "k"), ("AWS_TIMEOUT", "5s")]);
        assert_eq!(chosen[0].as_deref(), Some("5s"));
    }

    #[test]
    fn a_worker_keeps_only_its_own_role() {
        let worker = || settings(&[("AWS_ENDPOINT", "worker"), ("AWS_ROLE_ARN", "worker")]);
        let with_keys = settings(&[("AWS_ENDPOINT_URL_S3", "driver"), ("AWS_ACCESS_KEY_ID", "k")]);
        assert!(on_machine_with(with_keys.clone(), worker()) == with_keys);
        let with_role = settings(&[("AWS_REQUEST_PAYER", "true"), ("AWS_ROLE_ARN", "driver")]);
        let expected = settings(&[("AWS_REQUEST_PAYER", "true"), ("AWS_ROLE_ARN", "worker")]);
        assert!(on_machine_with(with_role, worker()) == expected);
    }
}
