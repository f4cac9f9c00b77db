# ruff: noqa: RUF001
"""Telling names and sentences in other languages than English. § marks the secret."""

import pytest

from backtrail.privacy.redact import redact

FORMS = """
пароль §
Новый пароль для server01: §
поменял пароль на §, запиши
ПАРОЛЬ=§
токен бота — §
数据库密码：§
测试账号的密码是§，不要提交
把密码改成§然后重启
密碼：「§」
§是数据库的密码
password是§，先用着
password：§，然后部署
token＝§
パスワードは§です
パスワードを§に変更しました
アクセストークン：§
비밀번호는 §입니다
Das Passwort ist §
Das Datenbankpasswort lautet „§“.
Ich habe das Kennwort auf § geändert.
§ ist das Passwort
Das Token ist §.
DB_PASSWORT=§
contraseña: §
La contraseña del servidor es §.
el password es §
SENHA_DB=§
const senhaAdmin = "§";
A senha é §
Le mot de passe est : §
MOT_DE_PASSE=§
La password è §
Het wachtwoord is §
Hasło do bazy to §
ŞİFRE: §
Yönetici şifresi § olarak ayarlandı
Mật khẩu là §
kata sandi: §
كلمة السر: §
رمز عبور سرور § است
הסיסמה היא §
पासवर्ड § है।
পাসওয়ার্ড হলো §
รหัสผ่านคือ§ครับ
| 密码 | § |
**Пароль:** `§`
Пароль:⏎§
{"name": "senha", "value": "§"}
usuario,contraseña⏎ana,§
""".strip().split("\n")


@pytest.mark.parametrize("secret", ["Plum4471quince", "X9plum+7/Quince!2"])
@pytest.mark.parametrize("form", FORMS)
def test_the_secret_goes_and_the_words_around_it_stay(form, secret):
    form = form.replace("⏎", "\n")
    assert redact(form.replace("§", secret)) == form.replace("§", "[redacted]")


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("密码：§", "447100"),
        ("密码是§，别忘了", "quince"),
        ("Das Passwort lautet „§“", "quince"),
        ("passwort: §", "quince"),
        ("пароль: §", "Слива4471"),
        ("пароль от базы: §", "plum4471"),
        ("API-ключ: §", "Zq7Xw2Lp9Rt4Vb6Nm1Kc"),
        ("APIキーは§です", "Zq7Xw2Lp9Rt4Vb6Nm1Kc"),
        ("la clé est §", "Zq7Xw2Lp9Rt4Vb6Nm1Kc"),
    ],
)
def test_a_clear_link_gives_away_any_value(form, secret):
    assert redact(form.replace("§", secret)) == form.replace("§", "[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "密码：至少八位，包含数字",
        "密码使用 bcrypt 加密，见 auth2.py",
        "修复密码校验：a1b2c3d",
        "密码学库支持 Curve25519 和 SHA-256",
        "パスワードは Argon2id でハッシュ化します",
        "キーワードは user123 です",
        "token 是 128000 个",
        "пароль: обязателен",
        "Пароль для server01 хранится в хранилище.",
        "Сброс пароля в админке — PROJ-1234",
        "включить feature1234flag5678",
        "Das Passwort ist falsch. Siehe Build2024X1.",
        "Senha inalterada.",
        "desenhar Grafico2024x",
        "senha = request.form['senha']",
        "SENHA_FILE=/run/secrets/db1",
        "contraseña: ${DB_PASSWORD}",
        "minimale Passwortlänge: %ld",
    ],
)
def test_talk_about_passwords_is_left_alone(text):
    assert redact(text) == text
