//! Looks at the server's answers before the library does.
//!
//! The library fails a whole listing over one key that it cannot hold, such as `a//b`, and takes a
//! folder's marker for an empty file. It also drops the header that names a bucket's region, and hides
//! the status by which a server says that it is busy.

use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::path::Path as Key;

use crate::retry::{Unavailable, is_busy};

#[derive(Debug)]
pub(crate) struct TidyResponses;

impl HttpConnector for TidyResponses {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Tidying(ReqwestConnector::default().connect(options)?)))
    }
}

#[derive(Debug)]
struct Tidying(HttpClient);

#[async_trait]
impl HttpService for Tidying {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let query = request.uri().query().unwrap_or_default();
        let is_listing = query.split('&').any(|pair| matches!(pair, "list-type=2" | "comp=list"));
        let signed = request.headers().get("authorization").cloned();
        let response = self.0.execute(request).await?;
        let region = response.headers().get("x-amz-bucket-region").and_then(|r| r.to_str().ok());
        let is_signed_for = |region: &str| {
            signed.iter().flat_map(|s| s.to_str()).any(|s| s.contains(&format!("/{region}/")))
        };
        if matches!(response.status().as_u16(), 301 | 400)
            && let Some(region) = region.filter(|region| !is_signed_for(region))
        {
            let advice = format!("the bucket is in another region; set AWS_REGION={region}");
            return Err(HttpError::new(HttpErrorKind::Unknown, std::io::Error::other(advice)));
        }
        let status = response.status();
        if is_busy(status) {
            let body = response.into_body().bytes().await.unwrap_or_default();
            let answer = format!("{status}: {}", String::from_utf8_lossy(&body));
            return Err(HttpError::new(HttpErrorKind::Unknown, Unavailable(answer)));
        }
        if !is_listing || !status.is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let listing = String::from_utf8_lossy(&body.bytes().await?).into_owned();
        Ok(HttpResponse::from_parts(head, tidy(&listing).into()))
    }
}

/// Leaves out the keys that name no file: markers of folders, and paths with an empty step.
fn tidy(listing: &str) -> String {
    let is_path = |key: &str| !key.starts_with('/') && Key::parse(key).is_ok();
    let is_file = |key: &str| is_path(key) && !key.ends_with('/') && !key.ends_with("_$folder$");
    if listing.contains("<EnumerationResults") {
        // Azure's form.
        return retain(&retain(listing, "Blob", "Name", is_file), "BlobPrefix", "Name", is_path);
    }
    retain(&retain(listing, "Contents", "Key", is_file), "CommonPrefixes", "Prefix", is_path)
}

/// Keeps each `element` whose `child` is wanted. In XML, a `<` within a key is always escaped.
fn retain(xml: &str, element: &str, child: &str, is_wanted: impl Fn(&str) -> bool) -> String {
    let [open, close, child] =
        [format!("<{element}>"), format!("</{element}>"), format!("<{child}>")];
    let mut stretches = xml.split(&open);
    let mut kept = stretches.next().unwrap_or_default().to_owned();
    for stretch in stretches {
        let text = stretch.split_once(&child).and_then(|(_, rest)| rest.split('<').next());
        match stretch.split_once(&close) {
            Some((_, after)) if !text.is_none_or(&is_wanted) => kept.push_str(after),
            _ => kept.extend([&open, stretch]),
        }
    }
    kept
}
