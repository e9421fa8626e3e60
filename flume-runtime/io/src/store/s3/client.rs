//! Makes clients from the settings, and errors that say what to set and show no secret.

use std::io;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{ClientOptions, RetryConfig};

use super::listing::TidyListings;
use super::retry::Retries;
use super::settings::{INSTANCE_CREDENTIALS, StoreSettings};

/// No request has a limit on its whole time, unless `AWS_TIMEOUT` sets one. These limit how long
/// the server may send nothing, which for an upload includes the time to send one part.
const QUICK: Duration = Duration::from_secs(30);
const PATIENT: Duration = Duration::from_secs(15 * 60);

pub(super) struct Clients {
    /// For requests that the server answers at once.
    pub(super) quick: AmazonS3,
    /// For uploads and copies, which it answers when they are done.
    pub(super) patient: AmazonS3,
    /// Neither client makes a request again by itself.
    pub(super) retries: Retries,
}

impl Clients {
    /// Makes no request.
    pub fn new(settings: &StoreSettings, bucket: &str) -> io::Result<Self> {
        let build = |silence| {
            let builder = configure(settings, silence)?.with_http_connector(TidyListings);
            builder
                .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
                .with_bucket_name(bucket)
                .build()
                .map_err(|cause| describe_error(settings, &cause))
        };
        Ok(Self { quick: build(QUICK)?, patient: build(PATIENT)?, retries: Retries::default() })
    }
}

fn configure(settings: &StoreSettings, silence: Duration) -> io::Result<AmazonS3Builder> {
    let is_on = |name| {
        settings.0.get(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    };
    let limits = ClientOptions::new().with_timeout_disabled().with_read_timeout(silence);
    let mut builder = AmazonS3Builder::new().with_client_options(limits);
    // Of two names for one setting, such as `AWS_DEFAULT_REGION`, the library picks the right one.
    for (name, value) in &settings.0 {
        if let Ok(key) = name.to_ascii_lowercase().parse() {
            builder = builder.with_config(key, value);
        }
    }
    let has = |key| builder.get_config_value(&key).is_some();
    // With none of these, the library would ask the machine's metadata address for keys.
    let has_credentials = has(Key::AccessKeyId)
        || has(Key::SecretAccessKey)
        || has(Key::WebIdentityTokenFile) && has(Key::RoleArn);
    if is_on("AWS_SKIP_SIGNATURE") {
        builder = builder.with_access_key_id("").with_secret_access_key("");
    } else if !has_credentials && !is_on(INSTANCE_CREDENTIALS) {
        return Err(io::Error::other(format!(
            "no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or \
             {INSTANCE_CREDENTIALS}=1 for the machine's role, or AWS_SKIP_SIGNATURE=true for a \
             public bucket. ~/.aws is not read; `aws configure export-credentials --format env` \
             prints the variables for a profile"
        )));
    }
    let endpoint =
        builder.get_config_value(&Key::S3Endpoint).or(builder.get_config_value(&Key::Endpoint));
    if endpoint.is_some_and(|url| url.starts_with("http:")) && !is_on("AWS_ALLOW_HTTP") {
        return Err(io::Error::other(
            "the S3 endpoint is plain HTTP; set AWS_ALLOW_HTTP=true to use it",
        ));
    }
    // The library panics on a credential that cannot go in a header, and prints it.
    if let Some((name, _)) = secrets(settings).find(|(_, value)| value.contains(char::is_control)) {
        return Err(io::Error::other(format!(
            "{name} has a line break or control character in it"
        )));
    }
    Ok(builder)
}

fn secrets(settings: &StoreSettings) -> impl Iterator<Item = (&String, &String)> {
    settings.0.iter().filter(|(name, _)| StoreSettings::is_secret(name))
}

pub(super) fn describe_error(settings: &StoreSettings, error: &object_store::Error) -> io::Error {
    let kind = match error {
        object_store::Error::NotFound { .. } => io::ErrorKind::NotFound,
        object_store::Error::Precondition { .. } => {
            return io::Error::other("it was replaced while the job was reading it");
        }
        _ => io::ErrorKind::Other,
    };
    let mut text = error.to_string();
    let root = std::iter::successors(Some(error as &dyn std::error::Error), |e| e.source()).last();
    if let Some(root) = root.map(ToString::to_string).filter(|root| !text.contains(root)) {
        text = format!("{text}: {root}");
    }
    io::Error::new(kind, without_secrets(settings, &text))
}

/// A server's refusal may quote the whole request, so only its code and message are kept.
fn without_secrets(settings: &StoreSettings, text: &str) -> String {
    let element = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
    let text = match element("Code") {
        Some(code) => format!("{code}: {}", element("Message").unwrap_or("no message")),
        None => text.to_owned(),
    };
    secrets(settings).fold(text, |text, (name, value)| text.replace(value, &format!("<{name}>")))
}

#[cfg(test)]
mod tests {
    use object_store::ClientConfigKey::{ReadTimeout, Timeout};

    use super::*;

    fn settings(variables: &[(&str, &str)]) -> StoreSettings {
        StoreSettings::new(variables.iter().map(|&(name, value)| (name.into(), value.into())))
    }

    fn refusal(settings: &StoreSettings) -> String {
        configure(settings, QUICK).unwrap_err().to_string()
    }

    #[test]
    fn no_client_is_made_without_credentials() {
        for variables in [&[][..], &[("AWS_ACCESS_KEY_ID", "")], &[("AWS_ROLE_ARN", "role")]] {
            let error = refusal(&settings(variables));
            assert!(error.starts_with("no S3 credentials: set AWS_ACCESS_KEY_ID"), "{error}");
            assert!(error.contains("~/.aws is not read"), "{error}");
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
            let builder = configure(&settings(variables), PATIENT).unwrap();
            [Timeout, ReadTimeout].map(|key| builder.get_config_value(&Key::Client(key)))
        };
        assert_eq!(limits(&[("AWS_ACCESS_KEY_ID", "k")]), [None, Some("15m".into())]);
        let chosen = limits(&[("AWS_ACCESS_KEY_ID", "k"), ("AWS_TIMEOUT", "5s")]);
        assert_eq!(chosen[0].as_deref(), Some("5s"));
    }
}
