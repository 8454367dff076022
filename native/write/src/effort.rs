//! Chooses zstd's level where the table sets none.
//!
//! The default level searches harder than the first, which pays on some columns and not on others. So now
//! and then a page is compressed at both.

use std::cell::Cell;

use icekeel_error::Result;
use icekeel_format::Codec;

use crate::task::Layout;

const PAGES_BETWEEN_TRIALS: u8 = 32;
/// A smaller page says little about the next.
const MIN_TRIAL_BYTES: usize = 4 << 10;
const FIRST_LEVEL: Option<i32> = Some(1);

/// For one column, across a task's files.
#[derive(Default)]
pub struct Efforts {
    pub plain: Effort,
    pub indexes: Effort,
    pub dictionary: Effort,
}

#[derive(Default)]
pub struct Effort {
    first_level_will_do: Cell<bool>,
    pages_until_trial: Cell<u8>,
}

impl Effort {
    pub fn compress(&self, page: &[u8], layout: &Layout) -> Result<Vec<u8>> {
        let Layout { codec, compression_level, .. } = *layout;
        if codec != Codec::Zstd || compression_level.is_some() || page.len() < MIN_TRIAL_BYTES {
            return codec.compress(page, compression_level);
        }
        if let Some(left) = self.pages_until_trial.get().checked_sub(1) {
            self.pages_until_trial.set(left);
            return codec.compress(page, FIRST_LEVEL.filter(|_| self.first_level_will_do.get()));
        }
        let (quick, thorough) = (codec.compress(page, FIRST_LEVEL)?, codec.compress(page, None)?);
        self.first_level_will_do.set(quick.len() <= thorough.len() + thorough.len() / 40);
        self.pages_until_trial.set(PAGES_BETWEEN_TRIALS);
        Ok(if quick.len() < thorough.len() { quick } else { thorough })
    }
}
