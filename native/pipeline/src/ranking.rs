//! The order by which a scan leaves out rows under `ORDER BY … LIMIT`.

use arrow::array::ArrayRef;
use icekeel_error::{Error, Result};
use icekeel_functions::{Compiled, Expression, Node, Size};
use icekeel_scan::{FirstKey, Handling, Rank, RowOrder};
use icekeel_shuffle::{Direction, KeyOrder};

use crate::keys::{ENCODING_BYTES, Key, Keys};

/// For its rank, and for two lists of the rows that are in the running.
const RANKED_ROW_BYTES: usize = 6 * size_of::<Rank>();

pub struct Ranking {
    keys: Vec<Compiled>,
    order: KeyOrder,
    columns: Vec<usize>,
    handling: Handling,
    first_key: Option<FirstKey>,
}

impl Ranking {
    pub fn new(keys: &[Key]) -> Result<Self> {
        let values = || keys.iter().map(|key| &key.value);
        let compiled: Vec<_> =
            values().map(Compiled::new).collect::<Result<_, _>>().map_err(Error::internal)?;
        let Size { copies, bytes } =
            Size::total(values().flat_map(|value| [value.held(), value.size(), value.size()]));
        let first_key = match keys.first() {
            Some(&Key { value: Expression { node: Node::Column(ref path), .. }, direction })
                if path.len() == 1 =>
            {
                let Direction { is_descending, has_nulls_first } = direction;
                Some(FirstKey { column: path[0], is_descending, has_nulls_first })
            }
            _ => None,
        };
        Ok(Self {
            columns: compiled.iter().flat_map(Compiled::columns).collect(),
            keys: compiled,
            order: Keys::order(keys)?,
            handling: Handling {
                copies: copies + 1,
                row_bytes: bytes + keys.len() * ENCODING_BYTES + RANKED_ROW_BYTES,
            },
            first_key,
        })
    }
}

impl RowOrder for Ranking {
    fn columns(&self) -> &[usize] {
        &self.columns
    }

    fn ranks(&self, columns: &[ArrayRef], rows: usize) -> Option<Vec<Rank>> {
        let keys = self.keys.iter().map(|key| key.evaluate(|column| &columns[column], rows, None).ok());
        let encoded = self.order.encode(&keys.collect::<Option<Vec<_>>>()?).ok()?;
        let rank = |key: &[u8]| {
            [KeyOrder::head(key), KeyOrder::head(key.get(size_of::<u128>()..).unwrap_or_default())]
        };
        Some(encoded.iter().map(|key| rank(key.data())).collect())
    }

    fn handling(&self) -> Handling {
        self.handling
    }

    fn first_key(&self) -> Option<FirstKey> {
        self.first_key
    }
}
