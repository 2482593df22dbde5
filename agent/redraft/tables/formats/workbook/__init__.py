"""xlsx workbooks."""
