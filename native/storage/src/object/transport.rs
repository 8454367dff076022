//! The stores' HTTP client: whom it trusts, and how it waits out throttling and the server's passing errors.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use http::{Request, Response, StatusCode, header};
use icekeel_error::{Error, ErrorKind, Result};
use opendal_core::{Buffer, HttpBody, HttpTransport};
use opendal_http_transport_reqwest::ReqwestTransport;
use rustls::pki_types::CertificateDer;

use crate::PerProcess;

type TrustAnchors = Option<Vec<Vec<u8>>>;

/// The pauses before further attempts at a throttled request, which add up to between 6 and 13 seconds.
pub const THROTTLED: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(6).with_jitter();

/// They hold connections but no credentials, so all users share them.
static CLIENTS: PerProcess<Mutex<HashMap<TrustAnchors, reqwest::Client>>> = PerProcess::new(Mutex::default);

pub struct Transport(ReqwestTransport);

impl Transport {
    pub fn shared(anchors: &TrustAnchors) -> Result<Self> {
        let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
        if !clients.contains_key(anchors) {
            clients.insert(anchors.clone(), new_client(anchors)?);
        }
        Ok(Self(ReqwestTransport::new(clients[anchors].clone())))
    }
}

/// It follows `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
fn new_client(anchors: &TrustAnchors) -> Result<reqwest::Client> {
    #[allow(deprecated, reason = "the provider with post-quantum key exchange takes minutes more to build")]
    let provider = rustls::crypto::ring::default_provider();
    // It fails only if a provider is installed already.
    let _ = provider.clone().install_default();
    let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if let Some(anchors) = anchors {
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(anchors.iter().map(|anchor| CertificateDer::from_slice(anchor)));
        let tls = rustls::ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(Error::internal)?;
        client = client.tls_backend_preconfigured(tls.with_root_certificates(roots).with_no_client_auth());
    }
    client.build().map_err(|error| Error::new(ErrorKind::Io, format!("cannot make an HTTP client: {error}")))
}

impl HttpTransport for Transport {
    async fn fetch(&self, request: Request<Buffer>) -> opendal_core::Result<Response<HttpBody>> {
        // A conditional write that landed after all would find its own object, and take it for a rival's.
        if is_conditional(&request) {
            return self.0.fetch(request).await;
        }
        let attempt = || async {
            let outcome = self.0.fetch(request.clone()).await;
            match outcome.as_ref().map(Response::status) {
                Ok(
                    StatusCode::SERVICE_UNAVAILABLE
                    | StatusCode::TOO_MANY_REQUESTS
                    | StatusCode::INTERNAL_SERVER_ERROR,
                ) => Err(outcome),
                _ => Ok(outcome),
            }
        };
        attempt.retry(THROTTLED).await.unwrap_or_else(|still_throttled| still_throttled)
    }
}

/// As S3 and Azure, Alibaba and Google spell it.
fn is_conditional(request: &Request<Buffer>) -> bool {
    request.headers().contains_key(header::IF_NONE_MATCH)
        || request.headers().contains_key("x-oss-forbid-overwrite")
        || request.uri().query().is_some_and(|query| query.contains("ifGenerationMatch"))
}

/// It outlives a fork, so it holds no client.
pub struct LoginTransport(pub TrustAnchors);

impl HttpTransport for LoginTransport {
    async fn fetch(&self, request: Request<Buffer>) -> opendal_core::Result<Response<HttpBody>> {
        let unusable =
            |error: Error| opendal_core::Error::new(opendal_core::ErrorKind::Unexpected, error.to_string());
        Transport::shared(&self.0).map_err(unusable)?.fetch(request).await
    }
}
