//! Finds the file system behind a location as Hadoop's client would, in a process with no JVM.

mod configuration;
mod file_systems;
mod hdfs;
mod identity;
mod known_keys;
mod new_file;
mod place;
mod properties;
mod s3;
mod settings;
mod stores;
mod xml;

pub use configuration::Configuration;
pub use file_systems::{FileSystems, ForeignSchemes};
pub use new_file::NewFile;
pub use place::Place;
pub use settings::{CONF_DIR_PROPERTY, Settings};
