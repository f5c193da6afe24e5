//! Contexts, queues, events, memory and programs, and the traits that drivers implement.
