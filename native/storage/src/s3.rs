//! An S3 bucket, at the endpoint that it is given and no other.

use std::sync::Arc;

use icekeel_error::{Error, Result};
use opendal_service_s3::S3;

use crate::{FileTree, ObjectService, StorageConfig};

/// Not `Debug`, because of its secrets.
#[derive(Clone)]
pub struct S3Config {
    pub bucket: String,
    pub endpoint: String,
    pub region: String,
    pub is_path_style: bool,
    /// Empty, with the secret key, where the caller adds another login.
    pub access_key: String,
    pub secret_key: String,
    /// May be empty.
    pub session_token: String,
    /// The certificates that TLS trusts, in DER. `None` for the operating system's.
    pub trust_anchors: Option<Vec<Vec<u8>>>,
}

/// OpenDAL drops the start of a host that starts with the bucket's name, and so would call another host. It
/// does so before it decodes the URL, so an escaped first letter keeps the host whole.
fn guarded_endpoint(S3Config { bucket, endpoint, .. }: &S3Config) -> String {
    match bucket.as_bytes().first().filter(|first| first.is_ascii()) {
        Some(first) => endpoint.replace(&format!("//{bucket}."), &format!("//%{first:02X}{}.", &bucket[1..])),
        None => endpoint.clone(),
    }
}

impl S3Config {
    /// It still looks for a login in the environment.
    pub fn builder(&self) -> S3 {
        let builder = S3::default()
            .bucket(&self.bucket)
            .endpoint(&guarded_endpoint(self))
            .region(&self.region)
            .access_key_id(&self.access_key)
            .secret_access_key(&self.secret_key)
            .session_token(&self.session_token);
        if self.is_path_style { builder } else { builder.enable_virtual_host_style() }
    }

    pub fn service(&self) -> ObjectService {
        ObjectService {
            name: "S3",
            refusal: "S3Error",
            deletes_in_batches: true,
            secrets: [&self.session_token, &self.secret_key, &self.access_key].map(String::clone).into(),
            trust_anchors: self.trust_anchors.clone(),
        }
    }
}

/// With the keys that it is given, and no others.
pub(crate) fn connect(config: &StorageConfig) -> Result<Arc<dyn FileTree>> {
    let s3 = config.s3.as_ref().ok_or_else(|| Error::internal("the plan names no S3 bucket"))?;
    s3.service().connect(s3.builder().disable_config_load().disable_ec2_metadata(), config.timeout)
}
