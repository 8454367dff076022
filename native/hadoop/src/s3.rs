//! An S3 bucket's endpoint and keys: from Iceberg's properties, S3A's keys or Amazon's variables.

use std::env;

use icekeel_error::{Error, Result};
use icekeel_storage::S3Config;

use crate::Settings;

/// Settings that ask for what the client cannot do, and that it would be wrong to pass over.
const UNMET_PROPERTIES: [&str; 3] = ["s3.sse.type", "s3.role-arn", "client.assume-role.arn"];
const UNMET_KEYS: [&str; 3] =
    ["encryption.algorithm", "server-side-encryption-algorithm", "assumed.role.arn"];

pub fn s3_config(settings: &Settings, bucket: &str) -> Result<S3Config> {
    let s3a = |key: &str| -> Result<Option<String>> {
        let own = settings.hadoop.get(&format!("fs.s3a.bucket.{bucket}.{key}"))?;
        Ok(own.or(settings.hadoop.get(&format!("fs.s3a.{key}"))?))
    };
    let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
    let unmet_key = UNMET_KEYS.into_iter().find(|key| !matches!(s3a(key), Ok(None)));
    if let Some(key) = UNMET_PROPERTIES.into_iter().find(|key| settings.property(key).is_some()).or(unmet_key)
    {
        return Err(Error::unsupported(format!("the S3 client cannot follow the setting {key}")));
    }
    // The three parts of one login come from one place.
    let logins = [
        ["s3.access-key-id", "s3.secret-access-key", "s3.session-token"].map(|key| settings.property(key)),
        [s3a("access.key")?, s3a("secret.key")?, s3a("session.token")?],
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(variable),
    ];
    let Some([Some(access_key), Some(secret_key), session_token]) =
        logins.into_iter().find(|login| login[0].is_some())
    else {
        return Err(Error::unsupported("S3 needs keys: set s3.access-key-id and s3.secret-access-key"));
    };
    let region = settings.property("s3.region").or(settings.property("client.region"));
    let region = region.or(s3a("endpoint.region")?).or(variable("AWS_REGION")).unwrap_or("us-east-1".into());
    let endpoint = settings.property("s3.endpoint").or(s3a("endpoint")?).or(variable("AWS_ENDPOINT_URL"));
    let path_style = settings.switch("s3.path-style-access")?;
    let path_style = path_style.or(s3a("path.style.access")?.map(|text| text.eq_ignore_ascii_case("true")));
    let is_plain = s3a("connection.ssl.enabled")?.is_some_and(|text| text.eq_ignore_ascii_case("false"));
    Ok(S3Config {
        bucket: bucket.to_owned(),
        is_path_style: path_style.unwrap_or(endpoint.is_some() || bucket.contains('.')),
        endpoint: match endpoint {
            Some(url) if url.contains("://") => url,
            Some(host) => format!("{}://{host}", if is_plain { "http" } else { "https" }),
            None => format!("https://s3.{region}.amazonaws.com"),
        },
        region,
        access_key,
        secret_key,
        session_token: session_token.unwrap_or_default(),
    })
}
