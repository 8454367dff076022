//! An S3 bucket's endpoint and keys: from the properties of Iceberg and PyIceberg, S3A's keys or Amazon's variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use icekeel_error::{Error, Result};
use icekeel_storage::{FileTree, S3Config};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::Settings;
use crate::known_keys::{cannot_follow, is_harmless};
use crate::properties::nearest;
use crate::settings::variable;

const PROPERTY_PREFIXES: [&str; 3] = ["s3.", "client.", "http-client.proxy"];
const LOGIN_PROPERTIES: [&str; 3] = ["access-key-id", "secret-access-key", "session-token"];
const OTHER_PROPERTIES: [&str; 5] =
    ["s3.endpoint", "s3.path-style-access", "s3.force-virtual-addressing", "s3.region", "client.region"];

/// Each as Iceberg spells it, and as PyIceberg does.
const PROFILE: [&str; 2] = ["client.profile-name", "s3.profile-name"];
const ROLE: [&str; 3] = ["client.assume-role.arn", "s3.role-arn", "client.role-arn"];
const ROLE_SESSION: [&str; 3] =
    ["client.assume-role.session-name", "s3.role-session-name", "client.role-session-name"];
const EXTERNAL_ID: [&str; 1] = ["client.assume-role.external-id"];

const S3A_PREFIX: &str = "fs.s3a.";
const PROVIDER_KEY: &str = "aws.credentials.provider";
const S3A_LOGIN: [&str; 3] = ["access.key", "secret.key", "session.token"];
const OTHER_S3A_KEYS: [&str; 4] = ["endpoint", "endpoint.region", "path.style.access", PROVIDER_KEY];
const SIMPLE_PROVIDER: &str = "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider";
const SESSION_PROVIDER: &str = "org.apache.hadoop.fs.s3a.TemporaryAWSCredentialsProvider";

/// S3A's keys without their prefix, where a bucket's own have won.
type S3aKeys = BTreeMap<String, String>;

/// The access key, the secret key and the session token.
type Login = [Option<String>; 3];

pub fn s3_config(settings: &Settings, bucket: &str) -> Result<S3Config> {
    let s3a = s3a_keys(settings, bucket)?;
    refuse_unknown(settings, &s3a)?;
    let [access_key, secret_key, session_token] = login(settings, &s3a)?.map(Option::unwrap_or_default);
    if access_key.is_empty() != secret_key.is_empty() {
        return Err(Error::unsupported("S3 needs both keys: set s3.access-key-id and s3.secret-access-key"));
    }
    let region = (settings.property("s3.region").or_else(|| settings.property("client.region")))
        .or_else(|| s3a.get("endpoint.region").cloned())
        .or_else(|| variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")))
        .unwrap_or("us-east-1".into());
    let endpoint = (settings.property("s3.endpoint").or_else(|| s3a.get("endpoint").cloned()))
        .or_else(|| variable("AWS_ENDPOINT_URL_S3").or_else(|| variable("AWS_ENDPOINT_URL")));
    let path_style = (settings.switch("s3.path-style-access")?)
        .or(settings.switch("s3.force-virtual-addressing")?.filter(|is_forced| *is_forced).map(|_| false))
        .or(s3a.get("path.style.access").map(|text| text.eq_ignore_ascii_case("true")));
    let is_plain = s3a.get("connection.ssl.enabled").is_some_and(|text| text.eq_ignore_ascii_case("false"));
    Ok(S3Config {
        bucket: bucket.to_owned(),
        is_path_style: path_style.unwrap_or(endpoint.is_some()) || bucket.contains('.'),
        endpoint: match endpoint {
            Some(url) if url.contains("://") => url,
            Some(host) => format!("{}://{host}", if is_plain { "http" } else { "https" }),
            None => amazon_endpoint(&region)?,
        },
        region,
        access_key,
        secret_key,
        session_token,
        trust_anchors: variable("AWS_CA_BUNDLE").map(|file| certificates_in(&file)).transpose()?,
    })
}

/// With no keys, it looks where Amazon's own clients do: a profile, a web identity, a container's or an
/// instance's role.
pub fn connect_s3(settings: &Settings, bucket: &str) -> Result<Arc<dyn FileTree>> {
    let config = s3_config(settings, bucket)?;
    let (mut builder, service) = (config.builder(), config.service());
    let profile = settings.first_property(&PROFILE);
    let is_off =
        variable("AWS_EC2_METADATA_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    // A login that is named and fails must not give way to the machine's.
    if is_off || profile.is_some() || !config.access_key.is_empty() {
        builder = builder.disable_ec2_metadata();
    }
    if let Some(name) = profile {
        if config.access_key.is_empty() && variable("AWS_ACCESS_KEY_ID").is_some() {
            // OpenDAL would take the variable's keys, where Amazon's clients take the profile's.
            return Err(Error::unsupported("both a profile and AWS_ACCESS_KEY_ID name a login: unset one"));
        }
        builder = builder.profile(&name);
    }
    if let Some(role) = settings.first_property(&ROLE) {
        service.serve_logins()?;
        builder = builder
            .role_arn(&role)
            .role_session_name(&settings.first_property(&ROLE_SESSION).unwrap_or("icekeel".into()))
            .external_id(&settings.first_property(&EXTERNAL_ID).unwrap_or_default());
    }
    service.connect(builder, settings.timeout()?)
}

fn s3a_keys(settings: &Settings, bucket: &str) -> Result<S3aKeys> {
    let mut found = S3aKeys::new();
    for prefix in [S3A_PREFIX.to_owned(), format!("{S3A_PREFIX}bucket.{bucket}.")] {
        for key in settings.hadoop.keys() {
            if let Some(name) = key.strip_prefix(&prefix).filter(|name| !name.starts_with("bucket.")) {
                match settings.hadoop.get(key)? {
                    Some(value) => found.insert(name.to_owned(), value),
                    None => found.remove(name),
                };
            }
        }
    }
    Ok(found)
}

fn refuse_unknown(settings: &Settings, s3a: &S3aKeys) -> Result<()> {
    let is_followed = |key: &str| {
        OTHER_PROPERTIES.contains(&key)
            || [&PROFILE[..], &ROLE, &ROLE_SESSION, &EXTERNAL_ID].concat().contains(&key)
            || key.split_once('.').is_some_and(|(_, name)| LOGIN_PROPERTIES.contains(&name))
    };
    let properties = settings
        .property_keys()
        .filter(|key| PROPERTY_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) && !is_followed(key))
        .filter(|key| settings.property(key).is_some_and(|value| !is_harmless("s3-harmless", key, &value)))
        .map(|key| {
            format!(
                "{key}{}",
                nearest(
                    key,
                    LOGIN_PROPERTIES
                        .map(|name| format!("s3.{name}"))
                        .into_iter()
                        .chain(OTHER_PROPERTIES.map(String::from))
                )
            )
        });
    let keys = s3a
        .iter()
        .filter(|(key, _)| !S3A_LOGIN.contains(&key.as_str()) && !OTHER_S3A_KEYS.contains(&key.as_str()))
        .filter(|(key, value)| !is_harmless("s3a-harmless", key, value))
        .map(|(key, _)| format!("{S3A_PREFIX}{key}"));
    properties.chain(keys).min().map_or(Ok(()), |key| Err(cannot_follow(&key)))
}

/// The three parts of one login come from one place.
fn login(settings: &Settings, s3a: &S3aKeys) -> Result<Login> {
    let is_given = |login: &Login| login.iter().any(Option::is_some);
    let in_properties = ["s3", "client"]
        .map(|prefix| LOGIN_PROPERTIES.map(|name| settings.property(&format!("{prefix}.{name}"))));
    if let Some(login) = in_properties.into_iter().find(is_given) {
        return Ok(login);
    }
    const STORE_KEY: &str = "hadoop.security.credential.provider.path";
    if settings.hadoop.get(STORE_KEY)?.is_some() {
        return Err(cannot_follow(STORE_KEY));
    }
    let mut login = S3A_LOGIN.map(|key| s3a.get(key).cloned());
    let provider = s3a.get(PROVIDER_KEY).and_then(|providers| providers.split(',').next()).map(str::trim);
    match provider {
        Some(SIMPLE_PROVIDER) if is_given(&login) => login[2] = None,
        Some(SESSION_PROVIDER) | None if is_given(&login) => {}
        Some(class) if !class.ends_with(".EnvironmentVariableCredentialsProvider") => {
            return Err(cannot_follow(&format!("{S3A_PREFIX}{PROVIDER_KEY}")));
        }
        _ if settings.first_property(&PROFILE).is_some() => login = Login::default(),
        _ => login = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(variable),
    }
    Ok(login)
}

fn amazon_endpoint(region: &str) -> Result<String> {
    for name in ["AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT"] {
        if variable(name).is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Err(cannot_follow(&format!("{name}: set s3.endpoint")));
        }
    }
    Ok(format!("https://s3.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" }))
}

fn certificates_in(file: &str) -> Result<Vec<Vec<u8>>> {
    CertificateDer::pem_file_iter(file)
        .and_then(|certificates| certificates.map(|certificate| Ok(certificate?.to_vec())).collect())
        .map_err(|error| Error::unsupported(format!("AWS_CA_BUNDLE cannot be read: {error}")).in_file(file))
}
