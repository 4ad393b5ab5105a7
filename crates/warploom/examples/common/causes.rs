//! An error's text.

/// Each cause in turn, up to any that is Warploom's, whose message has its own causes already.
pub fn with_causes(error: &anyhow::Error) -> String {
    let mut texts = Vec::new();
    for cause in error.chain() {
        texts.push(cause.to_string());
        if cause.is::<warploom::Error>() {
            break;
        }
    }
    texts.join(": ")
}
