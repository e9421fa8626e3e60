//! Which account a path is in, and the credentials for it, with errors that say what to set.

use std::io;
use std::time::Duration;

use flume_io::store::StoreSettings;
use object_store::ClientOptions;
use object_store::azure::{AzureConfigKey as Key, MicrosoftAzureBuilder};
use reqwest::Url;

use crate::buckets::client;

const INSTANCE_CREDENTIALS: &str = "FLUME_AZURE_INSTANCE_CREDENTIALS";
pub(super) const UNSIGNED: &str = "AZURE_SKIP_SIGNATURE";

/// Not all of `AZURE_`, which would send workers the keys of other services.
pub(crate) const VARIABLES: &[&str] = &[
    "AZURE_ALLOW_HTTP",
    "AZURE_AUTHORITY_HOST",
    "AZURE_CLIENT_",
    "AZURE_ENDPOINT",
    "AZURE_FEDERATED_TOKEN_FILE",
    "AZURE_PROXY_",
    "AZURE_STORAGE_",
    "AZURE_TENANT_ID",
    "AZURE_TIMEOUT",
    "AZURE_USE_AZURE_CLI",
    INSTANCE_CREDENTIALS,
    UNSIGNED,
];

/// What may follow an account's name in a path. Credentials go to no other host unless it is set as
/// the endpoint.
const DOMAINS: [&str; 2] = ["dfs.core.windows.net", "blob.core.windows.net"];

fn first_of<'s>(settings: &'s StoreSettings, names: &[&str]) -> Option<&'s str> {
    names.iter().find_map(|name| settings.0.get(*name)).map(String::as_str)
}

fn default_account(settings: &StoreSettings) -> Option<&str> {
    first_of(settings, &["AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"])
}

/// Where a container is.
pub(super) struct Address {
    pub(super) account: String,
    pub(super) container: String,
    pub(super) endpoint: Url,
}

impl Address {
    /// `bucket` is `container`, or `container@account.dfs.core.windows.net`.
    pub(super) fn of(settings: &StoreSettings, bucket: &str) -> io::Result<Self> {
        let refuse = |reason: &str| Err(io::Error::other(reason));
        let (container, host) =
            bucket.split_once('@').map_or((bucket, None), |(c, h)| (c, Some(h)));
        let named = host.map(|host| host.split_once('.').unwrap_or((host, DOMAINS[0])));
        let default = default_account(settings);
        let Some(account) = named.map(|(account, _)| account).or(default) else {
            return refuse(
                "no Azure account: set AZURE_STORAGE_ACCOUNT_NAME, or write the path as \
                 `abfss://container@account.dfs.core.windows.net/..`",
            );
        };
        client::check_name(container, "a container")?;
        client::check_name(account, "an account")?;
        let endpoint = match first_of(settings, &["AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT"]) {
            Some(_) if default.is_some_and(|default| default != account) => {
                return refuse("AZURE_STORAGE_ENDPOINT is that of another account than the path's");
            }
            Some(endpoint) => endpoint.trim_end_matches('/').to_owned(),
            None if settings.is_on("AZURE_STORAGE_USE_EMULATOR") => {
                return refuse("set AZURE_STORAGE_ENDPOINT to the emulator's address and account");
            }
            None if named.is_some_and(|(_, domain)| !DOMAINS.contains(&domain)) => {
                return refuse(
                    "its host is not in Azure's public cloud; set AZURE_STORAGE_ENDPOINT",
                );
            }
            None => format!("https://{account}.blob.core.windows.net"),
        };
        let is_plain = |url: &Url| url.scheme().starts_with("http") && url.query().is_none();
        let Some(endpoint) = Url::parse(&endpoint).ok().filter(is_plain) else {
            return refuse("AZURE_STORAGE_ENDPOINT must be a URL with no query");
        };
        Ok(Self { account: account.to_owned(), container: container.to_owned(), endpoint })
    }

    /// The container's name alone, if that leads to the same account.
    pub(super) fn usual_name(settings: &StoreSettings, bucket: &str) -> String {
        match Self::of(settings, bucket) {
            Ok(it) if default_account(settings) == Some(&it.account) => it.container,
            Ok(it) => format!("{}@{}.{}", it.container, it.account, DOMAINS[0]),
            Err(_) => bucket.to_owned(),
        }
    }
}

pub(super) fn client_options(settings: &StoreSettings, silence: Duration) -> ClientOptions {
    client::known(settings, "AZURE_").fold(
        client::limits(silence),
        |options, setting| match setting {
            (Key::Client(key), value) => options.with_config(key, value),
            _ => options,
        },
    )
}

pub(super) fn configure(
    settings: &StoreSettings,
    at: &Address,
) -> io::Result<MicrosoftAzureBuilder> {
    client::check(settings, "AZURE_", Some(at.endpoint.as_str()))?;
    // The name that Azure's own command line reads.
    let key = settings.0.get("AZURE_STORAGE_KEY").map(|key| (Key::AccessKey, key.clone()));
    let all = key.into_iter().chain(client::known(settings, "AZURE_"));
    let mut builder = all.fold(MicrosoftAzureBuilder::new(), |it, (k, v)| it.with_config(k, v));
    let has = |key| builder.get_config_value(&key).is_some();
    let is_application = has(Key::ClientId) && has(Key::AuthorityId);
    // Left to choose, the library would end by asking the machine's metadata address.
    let kinds = [
        (has(Key::Token) || settings.is_on(UNSIGNED), "bearer_token"),
        (has(Key::AccessKey), "access_key"),
        (has(Key::SasKey), "sas_token"),
        (is_application && has(Key::FederatedTokenFile), "workload_identity"),
        (is_application && has(Key::ClientSecret), "client_secret"),
        (settings.is_on("AZURE_USE_AZURE_CLI"), "azure_cli"),
        (settings.is_on(INSTANCE_CREDENTIALS), "managed_identity"),
    ];
    let Some((_, kind)) = kinds.into_iter().find(|(is_given, _)| *is_given) else {
        return Err(io::Error::other(format!(
            "no Azure credentials: set AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN, or \
             AZURE_CLIENT_ID, AZURE_CLIENT_SECRET and AZURE_TENANT_ID, or AZURE_USE_AZURE_CLI=true \
             after `az login`, or {INSTANCE_CREDENTIALS}=1 for the machine's identity, or \
             {UNSIGNED}=true for a public container"
        )));
    };
    if settings.is_on(UNSIGNED) {
        builder = builder.with_bearer_token_authorization("");
    }
    // Some hosts have a metadata address of their own.
    if let Ok(address) = std::env::var("IDENTITY_ENDPOINT") {
        builder = builder.with_msi_endpoint(address);
    }
    Ok(builder
        .with_credential_type(kind)
        .with_use_emulator(false)
        .with_account(&at.account)
        .with_container_name(&at.container)
        .with_endpoint(at.endpoint.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::buckets::client::settings;

    const FULL: &str = "box@acme.dfs.core.windows.net";

    fn kind(variables: &[(&str, &str)]) -> io::Result<String> {
        let settings = settings(variables);
        let builder = configure(&settings, &Address::of(&settings, FULL)?)?;
        Ok(builder.get_config_value(&Key::CredentialType).unwrap())
    }

    #[test]
    fn the_machines_identity_is_used_only_on_request() {
        let application = [("AZURE_CLIENT_ID", "c"), ("AZURE_TENANT_ID", "t")];
        for variables in [&[][..], &application, &[("AZURE_USE_AZURE_CLI", "false")]] {
            assert!(kind(variables).unwrap_err().to_string().starts_with("no Azure credentials"));
        }
        assert_eq!(kind(&[(INSTANCE_CREDENTIALS, "1")]).unwrap(), "managed_identity");
        assert_eq!(kind(&[(UNSIGNED, "true")]).unwrap(), "bearer_token");
        assert_eq!(kind(&[("AZURE_STORAGE_KEY", "a2V5")]).unwrap(), "access_key");
    }

    #[test]
    fn a_path_leads_only_to_its_own_account() {
        let endpoint = |variables, bucket| {
            Address::of(&settings(variables), bucket).map(|it| it.endpoint.to_string()).ok()
        };
        let other = [("AZURE_STORAGE_ACCOUNT", "other"), ("AZURE_STORAGE_ENDPOINT", "https://o")];
        assert_eq!(endpoint(&other[..1], FULL).unwrap(), "https://acme.blob.core.windows.net/");
        assert_eq!(endpoint(&other[..1], "box").unwrap(), "https://other.blob.core.windows.net/");
        assert_eq!(endpoint(&other, FULL), None);
        for bucket in ["box", "box@acme.example", "box@acme:1", "@acme"] {
            assert_eq!(endpoint(&[], bucket), None, "{bucket}");
        }
    }
}
