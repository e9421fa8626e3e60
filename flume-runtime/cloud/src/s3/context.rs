//! How the library that reads profiles reaches files, programs and servers.

use std::time::Duration;

use aws_lc_rs::{digest, hmac};
use flume_io::store::StoreSettings;
use reqsign_command_execute_tokio::TokioCommandExecute;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{Context, Error, Result, StaticEnv};
use reqsign_file_read_tokio::TokioFileRead;
use reqsign_http_send_reqwest::ReqwestHttpSend;

const TIME_LIMIT: Duration = Duration::from_secs(60);

pub(super) fn with(settings: &StoreSettings) -> Context {
    let envs = settings.0.clone().into_iter().collect();
    let context = Context::new()
        .with_env(StaticEnv { home_dir: std::env::home_dir(), envs })
        .with_file_read(TokioFileRead)
        .with_command_execute(TokioCommandExecute)
        .with_crypto(Hashes);
    // A machine with no root certificates has no client, but can still read keys from a file.
    match reqwest::Client::builder().timeout(TIME_LIMIT).build() {
        Ok(client) => context.with_http_send(ReqwestHttpSend::new(client)),
        Err(_) => context,
    }
}

/// Those of the library that TLS uses, so that no second one is built.
#[derive(Debug)]
struct Hashes;

fn array<const N: usize>(hash: impl AsRef<[u8]>) -> Result<[u8; N]> {
    hash.as_ref().try_into().map_err(|_| Error::unexpected("a hash has the wrong length"))
}

impl CryptoProvider for Hashes {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        array(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        array(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }
}
