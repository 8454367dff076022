//! Google's, Azure's and Alibaba's stores, by the properties of Iceberg, `iceberg-storage-opendal` and PyIceberg.

use std::sync::Arc;

use icekeel_error::{Error, Result};
use icekeel_storage::{FileTree, ObjectService};
use opendal_service_azblob::Azblob;
use opendal_service_gcs::Gcs;
use opendal_service_oss::Oss;

use crate::Settings;
use crate::known_keys::cannot_follow;
use crate::properties::nearest;

pub const SCHEMES: [&str; 6] = ["gs", "abfs", "abfss", "wasb", "wasbs", "oss"];

/// `scheme` is one of `SCHEMES`.
pub fn connect_store(settings: &Settings, scheme: &str, authority: &str) -> Result<Arc<dyn FileTree>> {
    match scheme {
        "gs" => google(settings, authority),
        "oss" => alibaba(settings, authority),
        _ => azure(settings, authority),
    }
}

/// Any other key under `prefix` could ask for encryption or for another identity, so it is refused.
fn followed<const N: usize>(
    settings: &Settings,
    prefix: &str,
    names: [&str; N],
) -> Result<[Option<String>; N]> {
    let known = names.map(|name| format!("{prefix}{name}"));
    let is_unknown = |key: &&str| key.starts_with(prefix) && !known.iter().any(|name| name == key);
    match settings.property_keys().filter(is_unknown).min() {
        Some(key) => Err(cannot_follow(&format!("{key}{}", nearest(key, &known)))),
        None => Ok(known.map(|key| settings.property(&key))),
    }
}

fn service(name: &'static str, refusal: &'static str, secrets: &[&Option<String>]) -> ObjectService {
    let secrets = secrets.iter().filter_map(|secret| (*secret).clone()).collect();
    ObjectService { name, refusal, deletes_in_batches: true, secrets, trust_anchors: None }
}

fn google(settings: &Settings, bucket: &str) -> Result<Arc<dyn FileTree>> {
    let names = [
        "service.host",
        "oauth2.token",
        "credentials-json",
        "no-auth",
        "oauth2.token-expires-at",
        "project-id",
    ];
    let [host, token, credentials, ..] = followed(settings, "gcs.", names)?;
    let service = ObjectService {
        // Google's batches are a protocol of their own, which fake-gcs-server turns down as OpenDAL writes it.
        deletes_in_batches: false,
        ..service("Google Cloud Storage", "GcsErrorResponse", &[&token, &credentials])
    };
    let is_anonymous = settings.switch("gcs.no-auth")?.unwrap_or(false);
    let mut builder = Gcs::default()
        .bucket(bucket)
        .endpoint(&host.unwrap_or_default())
        .credential(credentials.as_deref().unwrap_or_default());
    // A login that is named and fails must not give way to the machine's.
    if is_anonymous || token.is_some() || credentials.is_some() {
        builder = builder.disable_config_load().disable_vm_metadata();
    }
    builder = token.into_iter().fold(builder, Gcs::token);
    service.connect(if is_anonymous { builder.skip_signature() } else { builder }, settings.timeout()?)
}

/// By the Blob interface, which every account has. The Data Lake one makes a file in three steps, so a reader
/// could see half of a commit.
fn azure(settings: &Settings, authority: &str) -> Result<Arc<dyn FileTree>> {
    let parts = authority.split_once('@').and_then(|(container, host)| {
        let (account, rest) = host.split_once('.')?;
        Some((container, account, rest.split_once('.')?.1))
    });
    let (container, account, domain) = parts.ok_or_else(|| {
        Error::unsupported("an Azure location starts with container@account.dfs.core.windows.net")
    })?;
    let [named, key, token, endpoint] =
        followed(settings, "adls.", ["account-name", "account-key", "sas-token", "endpoint"])?;
    if let Some(named) = named.filter(|named| named != account) {
        return Err(Error::unsupported(format!(
            "adls.account-name is {named}, so its keys are not for {account}"
        )));
    }
    let token = token.map(|token| token.trim_start_matches('?').to_owned());
    let builder = Azblob::default()
        .container(container)
        .endpoint(&endpoint.unwrap_or_else(|| format!("https://{account}.blob.{domain}")))
        .account_name(account)
        .account_key(key.as_deref().unwrap_or_default())
        .sas_token(token.as_deref().unwrap_or_default());
    service("Azure", "AzblobError", &[&key, &token]).connect(builder, settings.timeout()?)
}

fn alibaba(settings: &Settings, bucket: &str) -> Result<Arc<dyn FileTree>> {
    let names = ["endpoint", "access-key-id", "access-key-secret", "security-token", "addressing-style"];
    let [endpoint, key, secret, token, style] = followed(settings, "oss.", names)?;
    let builder = Oss::default()
        .bucket(bucket)
        .endpoint(
            &endpoint
                .ok_or_else(|| Error::unsupported("OSS needs its region's address: set oss.endpoint"))?,
        )
        .addressing_style(style.as_deref().unwrap_or("virtual"))
        .access_key_id(key.as_deref().unwrap_or_default())
        .access_key_secret(secret.as_deref().unwrap_or_default())
        .security_token(token.as_deref().unwrap_or_default());
    service("OSS", "OssError", &[&token, &secret, &key]).connect(builder, settings.timeout()?)
}
