"""What mail programs write around an answer, in their languages. Regular expressions, matched in any case."""

HEADER_LABELS = {
    "from": (
        "from|von|de|da|van|fra|från|od|от|від|lähettäjä|kimden|发件人|寄件者|寄件人|差出人|送信者|보낸 ?사람"
    ),
    "date": (
        "sent|date|gesendet|datum|envoyé|enviad[oa](?: el| em)?|fecha|inviato|data|verzonden|sendt|dato"
        "|skickat|wysłano|odesláno|отправлено|дата|надіслано|lähetetty|gönderildi|发送时间|时间|日期"
        "|寄件日期|傳送時間|送信日時|日時|보낸 ?날짜"
    ),
    "to": "to|an|à|para|a|aan|til|till|do|komu|кому|vastaanottaja|kime|收件人|收件者|宛先|받는 ?사람",
    "subject": (
        "subject|betreff|objet|asunto|assunto|oggetto|onderwerp|emne|ämne|temat|předmět|тема|aihe|konu"
        "|主 ?题|主旨|件名|제목"
    ),
    "copy": "cc|kopie|копия|抄 ?送|副本|참조",
    "reply": "reply[- ]to|antwort an|répondre à",
}
WROTE = (
    r"\b(?:wrote|writes|quoting|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|geschreven|skrev|pisze"
    r"|napisał|napsal|пишет|написал|kirjoitti|yazdı|írta)|写道|寫道|書きました|のメール|작성"
)
OPENERS = r"(?:on|at|am|le|el|em|il|op|den|dne|dnia|w dniu)\s|在"
WEEKDAYS = r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b"
ORIGINAL = (
    "original(?: message| e-?mail)?|reply message|replied message|ursprüngliche nachricht|original-?nachricht"
    "|message d['’]origine|message original|mensaje original|mensagem original|messaggio originale"
    "|oorspronkelijk bericht|oprindelig meddelelse|opprinnelig melding|ursprungligt meddelande"
    "|oryginalna wiadomość|původní (?:zpráva|e-mail)|исходное сообщение|原始邮件|原始郵件|原始訊息|邮件原件"
    "|回复的原邮件|元のメッセージ|원본 (?:메시지|메일)"
)
FORWARDED = (
    "forwarded message|weitergeleitete nachricht|message transféré|mensaje reenviado|mensagem encaminhada"
    "|messaggio inoltrato|doorgestuurd bericht|пересылаемое сообщение|转发的?邮件(?:信息)?|轉寄的?郵件"
    "|転送(?:された)?メッセージ|전달된 메시지"
)
FORWARD_LINES = (
    "begin forwarded message|anfang der weitergeleiteten nachricht|début du message (?:réexpédié|transféré)"
    "|inicio del mensaje reenviado|下面是被转发的邮件"
)
FORWARD_SUBJECTS = "fwd?|wg|tr|rv|enc|i|doorst|vb|pd|пересл|转发|轉寄|轉發|転送|전달"
AUTOMATIC_SUBJECTS = (
    "automatic reply|auto(?:-? ?reply)?|out of (?:the )?office(?: auto-?reply)?|automatische antwort"
    "|abwesenheitsnotiz|réponse automatique|respuesta automática|resposta automática|risposta automatica"
    "|automatisch antwoord|автоматический ответ|自动回复|自动答复|自動回覆|自動応答|자동 ?회신"
)
_DEVICES = (
    "iphone|ipad|android|galaxy|samsung|pixel|huawei|xiaomi|blackberry|smartphone|mobile|outlook|yahoo"
    "|proton ?mail|gmail|k-9|thunderbird|spark|superhuman|mail for windows|mail\\.ru"
)
_PRODUCT = (
    r"(?: (?:for|für|pour|para|per|with) [\w -]{2,20}| (?:device|phone|mail|smartphone"
    r"|secure email)|[ \w]\d+\+?){0,3}"
)
SENT_FROM = (
    r"(?:sent (?:from|with|via)|get|envoyé (?:de|depuis|à partir de)|obtenir|télécharger|gesendet (?:von|mit)"
    r"|enviado (?:desde|do|de)|obtener|obter|inviato da|verzonden (?:vanaf|met)|verstuurd vanaf|sendt fra"
    r"|skickat från|wysłane z|отправлено (?:с|из)) (?:(?:my|the|mon|meinem|mi|meu|mijn|min|mojego) )?"
    rf"(?:(?:{_DEVICES})(?:'a)? ?){{1,2}}{_PRODUCT}\.?(?: please excuse .{{5,40}})?"
    r"|sent from my (?:phone|tablet)\.?|von meine[mr] .{3,40} gesendet\.?"
    r"|outlook für \w+ (?:beziehen|herunterladen)"
    r"|(?:发自|来自|發自)我的.{2,20}|(?:发自|来自).{0,8}(?:邮箱|邮箱大师|iphone)"
    r"|[从從]我的.{2,20}(?:发送|傳送)"
    r"|获取 ?outlook for \w+|(?:iphone|ipad|android)から送信|나의 .{2,20}에서 보냄|.{1,60} reacted via gmail"
)
FAREWELLS = (
    "(?:(?:best|kind|warm|warmest|with kind) )?regards|best(?: wishes)?|all the best|cheers|(?:many )?thanks"
    "|thank you|thanks (?:and|&) regards|(?:yours )?sincerely|br|(?:mit )?(?:freundliche"
    "|beste|viele|liebe)n? grü(?:ß|ss)en?"
    "|gru(?:ß|ss)|mfg|(?:bien )?cordialement|(?:un )?saludos?(?: cordiales)?|atentamente"
    "|atenciosamente|cordiali saluti"
    "|met vriendelijke groet(?:en)?|med venlig hilsen|med vänliga hälsningar|mvh|pozdrawiam"
    "|s pozdravem|с уважением"
    "|此致|敬礼|祝好|顺颂商祺|よろしくお願い(?:いた)?します|감사합니다"
)
DISCLAIMERS = (
    r"confidentiality (?:notice|note|statement)|(?:legal |e-?mail )?disclaimer\W*(?:$|this|the)"
    r"|(?:\w+: )?(?:this|the information (?:contained )?in this) (?:e-?mail|message"
    r"|communication|transmission)\b"
    r".{0,160}?(?:confidential|privileged|intended (?:solely|only)|for viruses)"
    r"|diese e-?mail .{0,80}?vertraulich|ce (?:message|courriel) .{0,120}?confidenti"
    r"|este (?:mensaje|correo) .{0,120}?confidencial"
    r"|免责声明|保密声明|本(?:电子)?邮件.{0,40}?(?:保密|机密)"
)
EXTERNAL_BANNERS = (
    r"(?:(?:caution|warning|external)\W+)+this e-?mail (?:originated|came|is) from outside.*"
    r"|you don't often get email from .*"
)
SEE_BELOW = r"\b(?:below|inline|in-line|unten|ci-dessous|abajo)\b|如下|见下|下面"
