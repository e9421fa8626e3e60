//! A container's client, with the requests that the library does not make.

use std::io;
use std::ops::Deref;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use flume_io::store::StoreSettings;
use object_store::azure::{AzureAuthorizer, MicrosoftAzure};
use object_store::client::{HttpClient, HttpConnector, HttpRequest, HttpRequestBody, HttpResponse};
use object_store::path::Path as Key;
use reqwest::{Method, StatusCode};

use super::settings::{Address, UNSIGNED, client_options, configure};
use crate::buckets::bucket::{Client, describe_error};
use crate::buckets::client::{TidyResponses, no_retries};
use crate::runtime::{Outcome, failure};

pub(super) struct Container {
    library: MicrosoftAzure,
    http: HttpClient,
    address: Address,
    is_signed: bool,
}

impl Deref for Container {
    type Target = dyn Client;

    fn deref(&self) -> &Self::Target {
        &self.library
    }
}

fn header(response: &HttpResponse, name: &str) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

impl Container {
    pub(super) fn connect(
        settings: &mut StoreSettings,
        bucket: &str,
        silence: Duration,
    ) -> io::Result<Self> {
        let (address, options) =
            (Address::of(settings, bucket)?, client_options(settings, silence));
        let describe = |cause| describe_error(settings, &cause);
        let builder = configure(settings, &address)?
            .with_client_options(options.clone())
            .with_http_connector(TidyResponses)
            .with_retry(no_retries());
        let library = builder.build().map_err(describe)?;
        let http = TidyResponses.connect(&options).map_err(describe)?;
        Ok(Self { library, http, address, is_signed: !settings.is_on(UNSIGNED) })
    }

    /// The library deletes only in batches, which not every account and token allows.
    pub(super) async fn delete_blob(&self, key: &Key) -> Outcome<()> {
        self.send(Method::DELETE, key, None).await.map(drop)
    }

    /// The blob's tag, if it is made from `block`.
    pub(super) async fn tag_if_it_has(&self, key: &Key, block: &str) -> Outcome<Option<String>> {
        let query = Some("comp=blocklist&blocklisttype=committed");
        let Some(response) = self.send(Method::GET, key, query).await? else { return Ok(None) };
        let tag = header(&response, "etag");
        let blocks = response.into_body().bytes().await.map_err(failure)?;
        Ok(tag
            .filter(|_| String::from_utf8_lossy(&blocks).contains(&BASE64_STANDARD.encode(block))))
    }

    /// Whether the copy to `key` has ended. The server may go on with one after it has answered.
    pub(super) async fn is_copied(&self, key: &Key) -> Outcome<bool> {
        let response = self.send(Method::HEAD, key, None).await?;
        match response.and_then(|it| header(&it, "x-ms-copy-status")).as_deref() {
            None | Some("success") => Ok(true),
            Some("pending") => Ok(false),
            Some(status) => Err(failure(format!("the copy to {key} ended as `{status}`"))),
        }
    }

    /// `None` if there is no such blob.
    async fn send(
        &self,
        method: Method,
        key: &Key,
        query: Option<&str>,
    ) -> Outcome<Option<HttpResponse>> {
        let Address { account, container, endpoint } = &self.address;
        let mut url = endpoint.clone();
        if let Ok(mut steps) = url.path_segments_mut() {
            steps.push(container).extend(key.parts());
        }
        url.set_query(query);
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.method_mut() = method;
        *request.uri_mut() = url.as_str().parse().map_err(failure)?;
        if self.is_signed {
            let credential = self.library.credentials().get_credential().await?;
            AzureAuthorizer::new(&credential, account).try_authorize(&mut request)?;
        }
        let response = self.http.execute(request).await.map_err(failure)?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            status if status.is_success() => Ok(Some(response)),
            status => {
                let code = header(&response, "x-ms-error-code").unwrap_or_default();
                Err(failure(format!("the server answered {status} for {key}: {code}")))
            }
        }
    }
}
