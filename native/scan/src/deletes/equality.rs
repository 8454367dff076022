//! One hash index over the keys of many equality delete files.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBufferBuilder;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use icekeel_error::{Error, Result};

use super::cache::Weighed;
use super::key::{KeyEncoder, KeyList};

const NO_LINK: u32 = u32::MAX;

pub struct KeyIndex {
    files: Vec<Arc<KeyList>>,
    hasher: RandomState,
    /// The first link of each distinct key.
    heads: HashTable<u32>,
    links: Vec<Link>,
}

/// A key's place in one file, and the link to the next file that has the key too.
#[derive(Clone, Copy)]
struct Link {
    file: u32,
    row: u32,
    next: u32,
}

impl KeyIndex {
    /// A probe tries the files in the order given. Newest first is best, since a newer file applies to
    /// all the data that an older one of its partition does.
    pub fn merge(files: Vec<Arc<KeyList>>) -> Result<Self> {
        let total: usize = files.iter().map(|file| file.count()).sum();
        if total >= NO_LINK as usize {
            return Err(Error::unsupported(format!(
                "{total} equality deletes apply to one task; the limit is {NO_LINK}"
            )));
        }
        let hasher = RandomState::default();
        let (mut heads, mut links) = (HashTable::with_capacity(total), Vec::<Link>::with_capacity(total));
        for (file, keys) in files.iter().enumerate().rev() {
            for row in 0..keys.count() {
                let (key, link) = (keys.get(row), links.len() as u32);
                let key_at = |head: &u32| key_of(&files, links[*head as usize]);
                let next = match heads.entry(
                    hasher.hash_one(key),
                    |head| key_at(head) == key,
                    |head| hasher.hash_one(key_at(head)),
                ) {
                    Entry::Occupied(head) if links[*head.get() as usize].file == file as u32 => continue,
                    Entry::Occupied(head) => std::mem::replace(head.into_mut(), link),
                    Entry::Vacant(head) => {
                        head.insert(link);
                        NO_LINK
                    }
                };
                links.push(Link { file: file as u32, row: row as u32, next });
            }
        }
        Ok(Self { files, hasher, heads, links })
    }

    /// Sets the bit of each row whose key is in a file that `applies`.
    pub fn mark(
        &self,
        keys: &[ArrayRef],
        applies: &[bool],
        deleted: &mut BooleanBufferBuilder,
    ) -> Result<()> {
        let encoder = KeyEncoder::new(keys)?;
        let mut key = Vec::new();
        for row in 0..deleted.len() {
            key.clear();
            encoder.encode(row, &mut key);
            let is_key = |head: &u32| key_of(&self.files, self.links[*head as usize]) == key;
            let first = self
                .heads
                .find(self.hasher.hash_one(key.as_slice()), is_key)
                .map(|&head| &self.links[head as usize]);
            if std::iter::successors(first, |link| self.links.get(link.next as usize))
                .any(|link| applies[link.file as usize])
            {
                deleted.set_bit(row, true);
            }
        }
        Ok(())
    }
}

fn key_of(files: &[Arc<KeyList>], link: Link) -> &[u8] {
    files[link.file as usize].get(link.row as usize)
}

impl Weighed for KeyIndex {
    /// Counts the files' keys too, since the index keeps them alive.
    fn bytes(&self) -> usize {
        let keys: usize = self.files.iter().map(|file| file.bytes()).sum();
        keys + self.heads.allocation_size() + self.links.capacity() * size_of::<Link>()
    }
}
