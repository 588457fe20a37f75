"""The lead desk: server-rendered pages for the person who answers for the leads."""
