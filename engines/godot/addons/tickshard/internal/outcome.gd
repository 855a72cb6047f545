## Something to await.

## The reason is "" for success.
signal finished(reason: String)
