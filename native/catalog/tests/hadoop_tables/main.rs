mod catalog;
mod commits;
mod configuration;
mod fixture;
mod versions;
