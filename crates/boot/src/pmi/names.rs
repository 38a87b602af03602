//! The launcher's table of published names. A launcher that has none just refuses.

use std::sync::PoisonError;

use super::{Pmi, Reply, Version};

impl Pmi {
    /// Neither word has a separator in it.
    pub(crate) fn publish_name(&self, key: &str, value: &str) {
        self.ask_about_name("publish", key, &format!(" port={value}"));
    }

    pub(crate) fn unpublish_name(&self, key: &str) {
        self.ask_about_name("unpublish", key, "");
    }

    /// Slurm has its own word for the field.
    pub(crate) fn lookup_name(&self, key: &str) -> Option<String> {
        let reply = self.ask_about_name("lookup", key, "")?;
        reply.field("port").or_else(|_| reply.field("value")).ok()
    }

    fn ask_about_name(&self, verb: &str, key: &str, rest: &str) -> Option<Reply> {
        let (request, reply) = match self.version {
            Version::One => (format!("{verb}_name service={key}{rest}"), format!("{verb}_result")),
            Version::Two => (
                format!("name-{verb} name={key}{rest} infokeycount=0"),
                format!("name-{verb}-response"),
            ),
        };
        let _turn = self.exchanges.lock().unwrap_or_else(PoisonError::into_inner);
        self.wire.ask(self.version, &request, &reply).ok()
    }
}
