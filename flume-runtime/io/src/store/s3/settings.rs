//! The client's settings, from the standard `AWS_*` variables, and errors that do not show them.

use std::collections::BTreeMap;
use std::io;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};

const INSTANCE_CREDENTIALS: &str = "FLUME_S3_INSTANCE_CREDENTIALS";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Settings(BTreeMap<String, String>);

impl Settings {
    pub(super) fn from_env() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        Self::new(std::env::vars_os().filter_map(text))
    }

    fn new(variables: impl Iterator<Item = (String, String)>) -> Self {
        let is_ours = |name: &str| name.starts_with("AWS_") || name == INSTANCE_CREDENTIALS;
        Self(variables.filter(|(name, value)| is_ours(name) && !value.is_empty()).collect())
    }

    fn is_on(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    }

    /// Makes no request.
    pub(super) fn client(&self, bucket: &str) -> io::Result<AmazonS3> {
        let mut builder = AmazonS3Builder::new();
        // Of two names for one setting, such as `AWS_DEFAULT_REGION`, the library picks the right one.
        for (name, value) in &self.0 {
            if let Ok(key) = name.to_ascii_lowercase().parse() {
                builder = builder.with_config(key, value);
            }
        }
        let has = |key| builder.get_config_value(&key).is_some();
        // With none of these, the library would ask the machine's metadata address for keys.
        let has_credentials = has(Key::AccessKeyId)
            || has(Key::SecretAccessKey)
            || has(Key::WebIdentityTokenFile) && has(Key::RoleArn);
        if self.is_on("AWS_SKIP_SIGNATURE") {
            builder = builder.with_access_key_id("").with_secret_access_key("");
        } else if !has_credentials && !self.is_on(INSTANCE_CREDENTIALS) {
            return Err(io::Error::other(format!(
                "no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or \
                 {INSTANCE_CREDENTIALS}=1 for the machine's role, or AWS_SKIP_SIGNATURE=true for \
                 a public bucket"
            )));
        }
        let endpoint =
            builder.get_config_value(&Key::S3Endpoint).or(builder.get_config_value(&Key::Endpoint));
        if endpoint.is_some_and(|url| url.starts_with("http:")) && !self.is_on("AWS_ALLOW_HTTP") {
            return Err(io::Error::other(
                "the S3 endpoint is plain HTTP; set AWS_ALLOW_HTTP=true to use it",
            ));
        }
        // The library panics on a credential that cannot go in a header, and prints it.
        if let Some((name, _)) = self.secrets().find(|(_, value)| value.contains(char::is_control))
        {
            return Err(io::Error::other(format!(
                "{name} has a line break or control character in it"
            )));
        }
        builder.with_bucket_name(bucket).build().map_err(|cause| self.error(&cause))
    }

    fn secrets(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter().filter(|(name, _)| name.contains("KEY") || name.ends_with("TOKEN"))
    }

    pub(super) fn error(&self, error: &object_store::Error) -> io::Error {
        let kind = match error {
            object_store::Error::NotFound { .. } => io::ErrorKind::NotFound,
            object_store::Error::Precondition { .. } => {
                return io::Error::other("it was replaced while the job was reading it");
            }
            _ => io::ErrorKind::Other,
        };
        let mut text = error.to_string();
        let root =
            std::iter::successors(Some(error as &dyn std::error::Error), |e| e.source()).last();
        if let Some(root) = root.map(ToString::to_string).filter(|root| !text.contains(root)) {
            text = format!("{text}: {root}");
        }
        io::Error::new(kind, self.without_secrets(&text))
    }

    /// A server's refusal may quote the whole request, so only its code and message are kept.
    fn without_secrets(&self, text: &str) -> String {
        let element =
            |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
        let text = match element("Code") {
            Some(code) => format!("{code}: {}", element("Message").unwrap_or("no message")),
            None => text.to_owned(),
        };
        self.secrets().fold(text, |text, (name, value)| text.replace(value, &format!("<{name}>")))
    }
}

#[cfg(test)]
mod tests {
    use super::Settings;

    fn settings(variables: &[(&str, &str)]) -> Settings {
        Settings::new(variables.iter().map(|&(name, value)| (name.into(), value.into())))
    }

    #[test]
    fn no_client_is_made_without_credentials() {
        for variables in [&[][..], &[("AWS_ACCESS_KEY_ID", "")], &[("AWS_ROLE_ARN", "role")]] {
            let error = settings(variables).client("bucket").unwrap_err().to_string();
            assert!(error.starts_with("no S3 credentials: set AWS_ACCESS_KEY_ID"), "{error}");
        }
    }

    #[test]
    fn errors_show_no_credential() {
        let settings = settings(&[("AWS_ACCESS_KEY_ID", "AKIA1"), ("AWS_SESSION_TOKEN", "t0k\n")]);
        let body = "403: <Error><Code>Denied</Code><Message>AKIA1 may not</Message>\
                    <CanonicalRequest>x-amz-security-token:other</CanonicalRequest></Error>";
        assert_eq!(settings.without_secrets(body), "Denied: <AWS_ACCESS_KEY_ID> may not");
        let error = settings.client("bucket").unwrap_err().to_string();
        assert_eq!(error, "AWS_SESSION_TOKEN has a line break or control character in it");
    }
}
