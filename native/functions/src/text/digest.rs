//! `md5` and `sha2`.

use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::map_text;
use crate::call_site::{Built, CallSite};
use crate::doubt::doubt;

/// Of the longest digest, in hexadecimal.
pub const MOST_BYTES: usize = 128;

pub fn hexadecimal<D: Digest>(call: &CallSite) -> Built {
    call.kernel(|[strings]| {
        map_text(strings, |bytes, out| {
            let digest = D::digest(bytes);
            out.put(&[0; MOST_BYTES][..2 * digest.len()]);
            hex::encode_to_slice(&digest[..], out.written()).map_err(|_| doubt())
        })
    })
}

/// The literal is the bits of the digest, with 0 for 256.
pub fn sha2(call: &CallSite) -> Built {
    match call.integer(0)? {
        224 => hexadecimal::<Sha224>(call),
        384 => hexadecimal::<Sha384>(call),
        512 => hexadecimal::<Sha512>(call),
        _ => hexadecimal::<Sha256>(call),
    }
}
