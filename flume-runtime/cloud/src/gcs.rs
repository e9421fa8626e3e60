//! Makes the clients of Google Cloud Storage, with errors that say what to set.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io};

use flume_io::store::StoreSettings;
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Key};

use crate::buckets::bucket::{AnyClient, describe_error};
use crate::buckets::client::{self, TidyResponses};
use crate::buckets::service::{Provider, Service};

const INSTANCE_CREDENTIALS: &str = "FLUME_GCS_INSTANCE_CREDENTIALS";
const KEY: &str = "GOOGLE_SERVICE_ACCOUNT_KEY";
const TOKEN: &str = "GOOGLE_BEARER_TOKEN";
const UNSIGNED: &str = "GOOGLE_SKIP_SIGNATURE";
const CREDENTIALS_FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const KEY_FILES: [&str; 2] = ["GOOGLE_SERVICE_ACCOUNT", "GOOGLE_SERVICE_ACCOUNT_PATH"];

/// Not all of `GOOGLE_`, which would send workers the keys of other services.
pub(crate) const VARIABLES: &[&str] = &[
    "GOOGLE_ALLOW_HTTP",
    "GOOGLE_BASE_URL",
    "GOOGLE_PROXY_",
    "GOOGLE_SERVICE_ACCOUNT",
    "GOOGLE_TIMEOUT",
    CREDENTIALS_FILE,
    INSTANCE_CREDENTIALS,
    TOKEN,
    UNSIGNED,
];

pub(crate) static STORE: Service =
    Service::new(Provider { connect, share: read_key_file, keys_per_deletion: 1 });

fn connect(settings: &mut StoreSettings, bucket: &str, silence: Duration) -> io::Result<AnyClient> {
    client::check_name(bucket, "a bucket")?;
    read_key_file(settings)?;
    let builder = configure(settings, file_of_gcloud(), silence)?
        .with_http_connector(TidyResponses)
        .with_retry(client::no_retries())
        .with_bucket_name(bucket);
    Ok(Box::new(builder.build().map_err(|cause| describe_error(settings, &cause))?))
}

/// Puts a service account's key in place of the path of its file, which workers may lack. A user's
/// login stays a path, since the library takes one in no other way.
fn read_key_file(settings: &mut StoreSettings) -> io::Result<()> {
    let names = KEY_FILES.into_iter().chain([CREDENTIALS_FILE]);
    let named: Vec<_> = names.filter_map(|name| settings.0.remove(name)).collect();
    if settings.is_on(UNSIGNED) || [KEY, TOKEN].iter().any(|name| settings.0.contains_key(*name)) {
        return Ok(());
    }
    let Some(path) = named.first().map(PathBuf::from).or_else(file_of_gcloud) else {
        return Ok(());
    };
    let contents = fs::read_to_string(&path).map_err(|cause| {
        // The variable may hold the key itself, by mistake.
        io::Error::other(format!("cannot read the file of GCS credentials: {cause}"))
    })?;
    if contents.contains("\"private_key\"") {
        settings.0.insert(KEY.into(), contents);
    } else if !named.is_empty() {
        settings.0.insert(CREDENTIALS_FILE.into(), path.to_string_lossy().into());
    }
    Ok(())
}

/// What `gcloud auth application-default login` has written on this machine.
fn file_of_gcloud() -> Option<PathBuf> {
    let (home, folder) = if cfg!(windows) { ("APPDATA", "") } else { ("HOME", ".config") };
    let folder = PathBuf::from(env::var_os(home)?).join(folder).join("gcloud");
    Some(folder.join("application_default_credentials.json")).filter(|path| path.exists())
}

fn configure(
    settings: &StoreSettings,
    login: Option<PathBuf>,
    silence: Duration,
) -> io::Result<GoogleCloudStorageBuilder> {
    let builder = GoogleCloudStorageBuilder::new().with_client_options(client::limits(silence));
    let builder =
        client::known(settings, "GOOGLE_").fold(builder, |it, (k, v)| it.with_config(k, v));
    client::check(settings, "GOOGLE_", builder.get_config_value(&Key::BaseUrl).as_deref())?;
    let has = |name: &&str| settings.0.contains_key(*name);
    // With no credentials, the library would ask the machine's metadata address for some.
    if settings.is_on(UNSIGNED) {
        Ok(builder.with_bearer_token(""))
    } else if [KEY, TOKEN, CREDENTIALS_FILE].iter().any(has) {
        Ok(builder)
    } else if let Some(login) = login {
        Ok(builder.with_application_credentials(login.to_string_lossy()))
    } else if settings.is_on(INSTANCE_CREDENTIALS) {
        Ok(builder)
    } else {
        Err(io::Error::other(format!(
            "no GCS credentials: set {CREDENTIALS_FILE} to a service account's key file, or run \
             `gcloud auth application-default login`, or set {INSTANCE_CREDENTIALS}=1 for the \
             machine's account, or {UNSIGNED}=true for a public bucket"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::buckets::client::settings;

    #[test]
    fn the_machines_account_is_used_only_on_request() {
        let configure = |variables| configure(&settings(variables), None, Duration::MAX);
        for variables in [&[][..], &[(UNSIGNED, "false")]] {
            assert!(
                configure(variables).unwrap_err().to_string().starts_with("no GCS credentials")
            );
        }
        assert!(configure(&[(INSTANCE_CREDENTIALS, "1")]).is_ok());
    }

    #[test]
    fn workers_get_a_key_in_place_of_its_path() {
        let (file, key) = (tempfile::NamedTempFile::new().unwrap(), r#"{"private_key": ""}"#);
        fs::write(&file, key).unwrap();
        let mut shared = settings(&[(CREDENTIALS_FILE, file.path().to_str().unwrap())]);
        read_key_file(&mut shared).unwrap();
        assert!(shared == settings(&[(KEY, key)]));
    }
}
