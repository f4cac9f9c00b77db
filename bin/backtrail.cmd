@echo off
rem Runs the CLI on Windows, after building its environment on first use.
setlocal
set NoDefaultCurrentDirectoryInExePath=1
set found=
call :try python.exe
if not defined found call :try py.exe
if not defined found call :try python3.exe
if not defined found echo Backtrail needs Python 3.11 to 3.14 and found none; install one. 1>&2
if not defined found exit /b 1
%found% -I -S -X utf8 "%~dp0..\worker\backtrail\edge\run.py" edge.launch %*
exit /b %errorlevel%

:try
%1 -I -S -c "import sys; assert sys.hexversion >= 0x03090000" <nul >nul 2>nul
if "%errorlevel%" == "0" set found=%1
exit /b
