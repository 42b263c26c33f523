"""Files in and out: PDF, signed envelopes, OCR, HTML, tables, exports."""
