//! Reads one of Hadoop's XML files, with the files that it includes.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use icekeel_error::{Error, ErrorKind, Result};
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

/// For one file with all that it includes and expands.
const MAX_BYTES: u64 = 16 << 20;
const MAX_INCLUDES: usize = 1000;
const MAX_INCLUDE_DEPTH: usize = 16;

#[derive(Default)]
pub struct Property {
    pub name: String,
    pub value: String,
    pub is_final: bool,
}

/// In document order.
pub fn read_properties(file: &Path) -> Result<Vec<Property>> {
    let mut document = Document::default();
    document.read(file, 0)?;
    Ok(document.properties)
}

#[derive(Default)]
struct Document {
    properties: Vec<Property>,
    bytes: u64,
    includes: usize,
}

impl Document {
    fn spend(&mut self, bytes: u64) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            return Err(Error::unsupported(format!("the configuration has more than {MAX_BYTES} bytes")));
        }
        Ok(())
    }

    fn read(&mut self, file: &Path, depth: usize) -> Result<()> {
        let name = file.to_string_lossy();
        let text = self.load(file).map_err(|error| error.in_file(&name))?;
        let mut reader = Reader::from_str(&text);
        reader.config_mut().expand_empty_elements = true;
        let mut parser = Parser {
            document: self,
            file,
            depth,
            entities: HashMap::new(),
            open: Vec::new(),
            property: Property::default(),
            text: String::new(),
        };
        parser.run(&mut reader).map_err(|error| {
            let offset =
                if reader.error_position() > 0 { reader.error_position() } else { reader.buffer_position() };
            let line = 1 + text.bytes().take(offset as usize).filter(|&byte| byte == b'\n').count();
            error.in_file(&format!("{name}, line {line}"))
        })
    }

    fn load(&mut self, file: &Path) -> Result<String> {
        let found = fs::metadata(file)?;
        // A pipe or a device might never end.
        if !found.is_file() {
            return Err(Error::unsupported("it is not a regular file"));
        }
        self.spend(found.len())?;
        decode(&fs::read(file)?)
    }
}

/// A byte order mark wins over the declaration.
fn decode(bytes: &[u8]) -> Result<String> {
    let (encoding, mark) = match (Encoding::for_bom(bytes), bytes) {
        (Some(marked), _) => marked,
        (_, [b'<', 0, ..]) => (UTF_16LE, 0),
        (_, [0, b'<', ..]) => (UTF_16BE, 0),
        _ => (declared_encoding(bytes)?, 0),
    };
    match encoding.decode_without_bom_handling(&bytes[mark..]) {
        (text, false) => Ok(text.into_owned()),
        (text, true) => {
            let line = 1 + text
                .chars()
                .take_while(|&letter| letter != '\u{fffd}')
                .filter(|&letter| letter == '\n')
                .count();
            Err(Error::corrupt(format!("line {line} is not valid {}", encoding.name())))
        }
    }
}

fn declared_encoding(bytes: &[u8]) -> Result<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(256)]);
    let Ok(Event::Decl(declaration)) = Reader::from_str(&start).read_event() else { return Ok(UTF_8) };
    let Some(Ok(label)) = declaration.encoding() else { return Ok(UTF_8) };
    Encoding::for_label(label.as_bytes())
        .map(Encoding::output_encoding)
        .ok_or_else(|| Error::unsupported(format!("the encoding {label} is unknown")))
}

enum Element {
    /// With the error to raise unless a fallback follows.
    Include(Option<Error>),
    Other(String),
}

struct Parser<'a> {
    document: &'a mut Document,
    file: &'a Path,
    depth: usize,
    entities: HashMap<String, String>,
    open: Vec<Element>,
    property: Property,
    text: String,
}

impl Parser<'_> {
    fn run(&mut self, reader: &mut Reader<&[u8]>) -> Result<()> {
        let mut has_root = false;
        loop {
            match reader.read_event().map_err(Error::corrupt)? {
                Event::Start(element) => {
                    has_root = true;
                    self.start(&element, reader)?
                }
                Event::End(_) => self.end()?,
                Event::Text(text) => self.text.push_str(&text.xml10_content()),
                Event::CData(text) => self.text.push_str(&text.xml10_content()),
                Event::GeneralRef(reference) => self.expand(&reference)?,
                Event::DocType(definitions) => self.entities = internal_entities(&definitions),
                Event::Eof if has_root && self.open.is_empty() => return Ok(()),
                Event::Eof => return Err(Error::corrupt("the file ends before its root element does")),
                _ => {}
            }
        }
    }

    fn start(&mut self, element: &BytesStart, reader: &mut Reader<&[u8]>) -> Result<()> {
        let attribute = |name: &str| -> Result<String> {
            let Some(found) = element.try_get_attribute(name).map_err(Error::corrupt)? else {
                return Ok(String::new());
            };
            Ok(found.normalized_value(XmlVersion::Implicit1_0).map_err(Error::corrupt)?.into_owned())
        };
        let name = element.local_name().into_inner();
        self.text.clear();
        match (name, self.open.last_mut()) {
            ("property", _) => {
                let is_final = attribute("final")? == "true";
                self.property = Property { name: attribute("name")?, value: attribute("value")?, is_final };
            }
            ("include", _) => {
                let missing = self.include(&attribute("href")?)?;
                self.open.push(Element::Include(missing));
                return Ok(());
            }
            ("fallback", Some(Element::Include(None))) => {
                return reader.read_to_end(element.name()).map(drop).map_err(Error::corrupt);
            }
            ("fallback", Some(Element::Include(missing))) => *missing = None,
            _ => {}
        }
        self.open.push(Element::Other(name.to_owned()));
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        let text = std::mem::take(&mut self.text);
        match self.open.pop() {
            Some(Element::Include(Some(missing))) => return Err(missing),
            Some(Element::Other(name)) => match name.as_str() {
                "name" => self.property.name = text.trim().to_owned(),
                "value" => self.property.value = text,
                "final" => self.property.is_final = text == "true",
                "property" => self.document.properties.push(std::mem::take(&mut self.property)),
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    /// Returns the error of a missing file, which a fallback may excuse.
    fn include(&mut self, href: &str) -> Result<Option<Error>> {
        self.document.includes += 1;
        if self.depth == MAX_INCLUDE_DEPTH || self.document.includes > MAX_INCLUDES {
            return Err(Error::unsupported(format!(
                "includes may nest {MAX_INCLUDE_DEPTH} deep, and number {MAX_INCLUDES}"
            )));
        }
        let path = href.strip_prefix("file:").unwrap_or(href);
        if path.contains("://") {
            return Err(Error::unsupported("only local files can be included"));
        }
        let file = self.file.parent().unwrap_or(self.file).join(path);
        if !file.exists() {
            return Ok(Some(Error::new(
                ErrorKind::NotFound,
                format!("the included file {href} does not exist"),
            )));
        }
        self.document.read(&file, self.depth + 1).map(|()| None)
    }

    fn expand(&mut self, reference: &BytesRef) -> Result<()> {
        if let Some(letter) = reference.resolve_char_ref().map_err(Error::corrupt)? {
            self.text.push(letter);
            return Ok(());
        }
        let name: &str = reference;
        let value = resolve_predefined_entity(name).or(self.entities.get(name).map(String::as_str));
        let value = value.ok_or_else(|| {
            Error::unsupported(format!("the entity &{name}; is not plain text that this file defines"))
        })?;
        self.text.push_str(value);
        self.document.spend(value.len() as u64)
    }
}

/// Those of the form `<!ENTITY name "text">`, where the text names no other entity.
fn internal_entities(definitions: &str) -> HashMap<String, String> {
    let entity = |definition: &str| {
        let (name, rest) = definition.trim_start().split_once(char::is_whitespace)?;
        let quote = rest.trim_start().chars().next().filter(|letter| ['"', '\''].contains(letter))?;
        let text = rest.split(quote).nth(1).filter(|text| !text.contains(['&', '<']))?;
        Some((name.to_owned(), text.to_owned()))
    };
    definitions.split("<!ENTITY").skip(1).filter_map(entity).collect()
}
