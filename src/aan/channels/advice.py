"""What each error code of email and push means, and what to do about it."""

_NETWORK = "Check the network, and the server's name and port."
_ADVICE = {
    "invalid_email_configuration": "Email is not set up, or a setting is wrong. Run `aan channel list`.",
    "email_reply_configuration_required": (
        "A request takes a reply, but there is no address for it. Set AAN_SMTP_REPLY_TO, or `reply_to`"
        " under [email]."
    ),
    "secret_unavailable": "The secret cannot be read. Unlock the keyring, or run `aan channel list`.",
    "smtp_host_unavailable": f"The mail server's name was not found. {_NETWORK}",
    "smtp_connection_failed": f"The mail server cannot be reached. {_NETWORK}",
    "smtp_timeout": f"The mail server did not answer in time. {_NETWORK} Port 465 takes ssl, not starttls.",
    "smtp_disconnected": f"The mail server hung up. {_NETWORK}",
    "smtp_delivery_failed": f"The connection to the mail server broke. {_NETWORK}",
    "smtp_tls_verification_failed": (
        "The mail server's certificate is not trusted, so nothing was sent. Check the server's name and"
        " this machine's clock. For a private authority, give --ca-file to `aan channel add`."
    ),
    "smtp_tls_failed": "Encryption could not be agreed. Port 587 usually takes starttls, and 465 ssl.",
    "smtp_tls_unavailable": "The mail server offers no STARTTLS, so nothing was sent. Try ssl on port 465.",
    "smtp_feature_unavailable": "The mail server takes no password. Leave out the user name, or use another.",
    "smtp_authentication_failed": (
        "The mail server refused the login. Most providers want an app password, not the account's own."
    ),
    "smtp_sender_rejected": "The mail server refused the sender. Send from the address that logs in.",
    "smtp_recipients_rejected": "The mail server refused the recipient. Check the `to` address.",
    "smtp_data_rejected": "The mail server refused the message. Check the account's sending limits.",
    "smtp_connection_rejected": "The mail server turned this machine away. Try another network or server.",
    "smtp_response_error": "The mail server answered with an error. Check its port and security.",
    "invalid_push_configuration": "That push target is not set up here. Run `aan channel add push`.",
    "invalid_push_url": (
        "Apprise cannot use that URL. It looks like ntfys://ntfy.sh/TOPIC or tgram://BOT_TOKEN/CHAT_ID;"
        " each service's form is at https://github.com/caronc/apprise/wiki."
    ),
    "push_url_is_email": "That URL sends email, perhaps unencrypted. Run `aan channel add email` instead.",
    "push_connection_failed": f"The push service cannot be reached. {_NETWORK}",
    "push_timeout": f"The push service did not answer in time. {_NETWORK}",
    "push_tls_failed": "The push service's certificate is not trusted. Check its name and the clock.",
    "push_service_unavailable": "The push service is down or limits its rate. Try again later.",
    "push_unauthorized": "The push service refused the token. Run `aan channel add push` with a new URL.",
    "push_rejected": "The push service refused the message. Check the topic, chat or device in its URL.",
    "push_failed": "The push failed. `apprise -vv -b test` with the URL in APPRISE_URLS shows why.",
}


def explain(code: str) -> str:
    """The cause and the fix. A code of another channel comes back as it is."""
    return _ADVICE.get(code, code)
