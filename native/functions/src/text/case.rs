//! `lower` and `upper`. Java, ICU and Rust know different releases of Unicode, so only letters whose case has long
//! been settled are mapped here.

use super::{map_text, utf8};
use crate::call_site::{Built, CallSite};
use crate::doubt::doubt;

pub fn lower(call: &CallSite) -> Built {
    // The small form of a sigma depends on its place in the word.
    change(call, <[u8]>::make_ascii_lowercase, char::to_lowercase, |letter| {
        is_settled(letter) && letter != 'Σ'
    })
}

pub fn upper(call: &CallSite) -> Built {
    change(call, <[u8]>::make_ascii_uppercase, char::to_uppercase, is_settled)
}

/// Most of Latin, with Vietnamese but not the dotted capital I, and modern Greek and Cyrillic.
fn is_settled(letter: char) -> bool {
    matches!(letter, '\0'..='į' | 'ı'..='ſ' | 'Ơ' | 'ơ' | 'Ư' | 'ư' | 'Ș'..='ț' | 'Ά'..='ώ' | 'Ѐ'..='џ' | 'Ґ' | 'ґ' | 'Ạ'..='ỹ')
}

fn change<Mapped: Iterator<Item = char> + 'static>(
    call: &CallSite,
    of_ascii: fn(&mut [u8]),
    of_letter: fn(char) -> Mapped,
    may_map: fn(char) -> bool,
) -> Built {
    call.kernel(move |[strings]| {
        map_text(strings, |text, out| {
            if text.is_ascii() {
                out.put(text);
                of_ascii(out.written());
                return Ok(());
            }
            for letter in utf8(text)?.chars() {
                if !may_map(letter) && !of_letter(letter).eq([letter]) {
                    return Err(doubt());
                }
                of_letter(letter).for_each(|mapped| out.put(mapped.encode_utf8(&mut [0; 4]).as_bytes()));
            }
            Ok(())
        })
    })
}
