//! Refuses a footer whose claims would exhaust memory or the stack. Either ends the process.

use icekeel_error::{Error, Result};

use crate::thrift::{I32, LIST, Reader};

/// How deep a file's schema may nest. A list or a map takes two levels.
const MAX_SCHEMA_DEPTH: usize = 128;

const FOOTER_SCHEMA: i32 = 2;
const ELEMENT_NUM_CHILDREN: i32 = 5;

/// Checks that every list in the footer fits in it, and that its schema is a shallow tree.
pub fn check_footer(footer: &[u8]) -> Result<()> {
    Reader::new(footer).fields(|reader, id, ty| match (id, ty) {
        (FOOTER_SCHEMA, LIST) => check_schema(reader),
        _ => reader.skip(ty),
    })
}

fn check_schema(reader: &mut Reader) -> Result<()> {
    let (elements, _) = reader.list()?;
    let mut children_left: Vec<i32> = Vec::new();
    for _ in 0..elements {
        let mut children = 0;
        reader.fields(|reader, id, ty| match (id, ty) {
            (ELEMENT_NUM_CHILDREN, I32) => reader.i32().map(|count| children = count),
            _ => reader.skip(ty),
        })?;
        if children < 0 || children as u64 >= elements {
            return Err(Error::corrupt(format!(
                "a group claims {children} of the schema's {elements} fields"
            )));
        }
        if let Some(siblings) = children_left.last_mut() {
            *siblings -= 1;
        }
        children_left.push(children);
        if children_left.len() > MAX_SCHEMA_DEPTH {
            return Err(Error::unsupported(format!(
                "its schema nests deeper than {MAX_SCHEMA_DEPTH} levels"
            )));
        }
        while children_left.pop_if(|left| *left == 0).is_some() {}
    }
    Ok(())
}
